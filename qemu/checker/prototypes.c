// SPDX-License-Identifier: GPL-2.0
/* The headers that declare the functions of the table "calls" which take flags for an allocation. */
#include <linux/bitmap.h>
#include <linux/cpumask.h>
#include <linux/gfp.h>
#include <linux/idr.h>
#include <linux/percpu-refcount.h>
#include <linux/scatterlist.h>
#include <linux/skbuff.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
