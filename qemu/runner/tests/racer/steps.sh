# shellcheck shell=sh
# SPDX-License-Identifier: GPL-2.0
tell() { echo 1 >"/sys/module/racer/parameters/$1"; }

step_setup() { tell open; }
step_run() { tell io; }
step_probe() { tell io; }
step_verify() { :; }
step_teardown() { tell close; }
