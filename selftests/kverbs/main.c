// SPDX-License-Identifier: GPL-2.0
/*
 * Lets the selftests call verbs as a kernel ULP does. User space posts work
 * without entering the kernel's post verbs, and has no fast registration.
 *
 * This is no RDMA client: close the file before its device is removed.
 */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/rtnetlink.h>
#include <linux/uaccess.h>

#include "file.h"

static struct ib_device *kverbs_find(const char *name)
{
	struct ib_device *device = NULL;
	struct net_device *ndev;

	rtnl_lock();
	for_each_netdev(&init_net, ndev) {
		device = ib_device_get_by_netdev(ndev, RDMA_DRIVER_RXE);
		if (device && !strcmp(dev_name(&device->dev), name))
			break;
		if (device)
			ib_device_put(device);
		device = NULL;
	}
	rtnl_unlock();
	return device;
}

static int kverbs_create(struct kverbs *kv, struct kverbs_create *arg)
{
	if (kv->device)
		return -EBUSY;
	arg->device[sizeof(arg->device) - 1] = '\0';
	kv->device = kverbs_find(arg->device);
	return kv->device ? kverbs_make(kv, arg) : -ENODEV;
}

static int kverbs_connect(struct kverbs *kv, struct kverbs_connect *arg)
{
	static const int masks[] = {
		[IB_QPS_INIT] = IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
		[IB_QPS_RTR] = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
			       IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
		[IB_QPS_RTS] = IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
			       IB_QP_MAX_QP_RD_ATOMIC,
	};
	struct ib_qp_attr attr = {
		.port_num = 1,
		.qp_access_flags = ACCESS,
		.path_mtu = IB_MTU_1024,
		.dest_qp_num = arg->qpn,
		.ah_attr.type = RDMA_AH_ATTR_TYPE_ROCE,
		.max_rd_atomic = KVERBS_MAX_CHAIN,
		.max_dest_rd_atomic = KVERBS_MAX_CHAIN,
		.min_rnr_timer = IB_RNR_TIMER_000_64,
		.timeout = arg->timeout,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};
	int err = 0;

	rdma_ah_set_port_num(&attr.ah_attr, 1);
	rdma_ah_set_grh(&attr.ah_attr, NULL, 0, arg->gid_index, 64, 0);
	rdma_ah_set_dgid_raw(&attr.ah_attr, arg->gid);
	for (attr.qp_state = IB_QPS_INIT; attr.qp_state <= IB_QPS_RTS && !err; attr.qp_state++)
		err = ib_modify_qp(kv->qp, &attr, IB_QP_STATE | masks[attr.qp_state]);
	return err;
}

static noinline void kverbs_post_receives(struct kverbs *kv, struct kverbs_post *arg,
					  struct ib_sge *sge)
{
	const struct ib_recv_wr *bad = NULL;
	u32 i;

	for (i = 0; i < arg->count; i++)
		kv->wrs[i].recv = (struct ib_recv_wr){
			.next = i + 1 < arg->count ? &kv->wrs[i + 1].recv : NULL,
			.wr_id = arg->wr_id + i,
			.sg_list = sge,
			.num_sge = 1,
		};
	if (kv->srq)
		arg->error = -ib_post_srq_recv(kv->srq, &kv->wrs[0].recv, &bad);
	else
		arg->error = -ib_post_recv(kv->qp, &kv->wrs[0].recv, &bad);
	arg->posted = bad ? bad->wr_id - arg->wr_id : arg->count;
}

static noinline void kverbs_post_sends(struct kverbs *kv, struct kverbs_post *arg,
				       struct ib_sge *sge)
{
	static const enum ib_wr_opcode opcodes[] = {
		[KVERBS_SEND] = IB_WR_SEND,
		[KVERBS_WRITE] = IB_WR_RDMA_WRITE,
		[KVERBS_WRITE_IMM] = IB_WR_RDMA_WRITE_WITH_IMM,
		[KVERBS_READ] = IB_WR_RDMA_READ,
		[KVERBS_REG_MR] = IB_WR_REG_MR,
		[KVERBS_LOCAL_INV] = IB_WR_LOCAL_INV,
		[KVERBS_QUIET_WRITE] = IB_WR_RDMA_WRITE,
	};
	const struct ib_send_wr *bad = NULL;
	u32 i;

	memset(kv->wrs, 0, sizeof(kv->wrs));
	for (i = 0; i < arg->count; i++) {
		struct ib_send_wr *wr = &kv->wrs[i].rdma.wr;

		wr->next = i + 1 < arg->count ? &kv->wrs[i + 1].rdma.wr : NULL;
		wr->wr_id = arg->wr_id + i;
		wr->opcode = opcodes[arg->ops[i] % ARRAY_SIZE(opcodes)];
		wr->send_flags = arg->ops[i] == KVERBS_QUIET_WRITE ? 0 : IB_SEND_SIGNALED;
		if (wr->opcode == IB_WR_REG_MR) {
			kv->wrs[i].reg.mr = kv->mr;
			kv->wrs[i].reg.key = kv->mr->rkey;
			kv->wrs[i].reg.access = ACCESS;
		} else if (wr->opcode == IB_WR_LOCAL_INV) {
			wr->ex.invalidate_rkey = kv->mr->rkey;
		} else {
			wr->sg_list = sge;
			wr->num_sge = 1;
			wr->ex.imm_data = cpu_to_be32(arg->imm);
			kv->wrs[i].rdma.remote_addr = arg->remote_addr;
			kv->wrs[i].rdma.rkey = arg->rkey;
		}
	}
	arg->error = -ib_post_send(kv->qp, &kv->wrs[0].rdma.wr, &bad);
	arg->posted = bad ? bad->wr_id - arg->wr_id : arg->count;
}

static int kverbs_post(struct kverbs *kv, struct kverbs_post *arg)
{
	struct ib_sge sge = {
		.addr = kv->has_gaps ? kv->mr->iova : sg_dma_address(kv->sg),
		.length = arg->len,
		.lkey = kv->has_gaps ? kv->mr->lkey : kv->pd->local_dma_lkey,
	};

	if (!arg->count || arg->count > KVERBS_MAX_CHAIN || arg->len > BUFFER_SIZE)
		return -EINVAL;
	if (arg->ops[0] == KVERBS_RECV)
		kverbs_post_receives(kv, arg, &sge);
	else
		kverbs_post_sends(kv, arg, &sge);
	return 0;
}

static int kverbs_gather(struct kverbs *kv, struct kverbs_gather *arg)
{
	struct ib_wc wc;

	spin_lock_irq(&kv->events_lock);
	*arg = kv->seen;
	kv->seen.nr_events = 0;
	spin_unlock_irq(&kv->events_lock);
	while (arg->nr_completions < KVERBS_MAX_SEEN && ib_poll_cq(kv->cq, 1, &wc) > 0) {
		if (wc.wr_id == STRAY_ID) {
			arg->strays = ++kv->seen.strays;
			continue;
		}
		if (wc.status != IB_WC_SUCCESS && wc.byte_len)
			arg->junk = ++kv->seen.junk;
		arg->wr_ids[arg->nr_completions] = wc.wr_id;
		arg->statuses[arg->nr_completions++] = wc.status;
	}
	kverbs_query(kv, &arg->state);
	return 0;
}

static int kverbs_dispatch(struct kverbs *kv, unsigned int command, unsigned long arg)
{
	if (command == KVERBS_CREATE)
		return kverbs_create(kv, &kv->arg.create);
	if (IS_ERR_OR_NULL(kv->qp))
		return -ENOTCONN;

	switch (command) {
	case KVERBS_CONNECT:
		return kverbs_connect(kv, &kv->arg.connect);
	case KVERBS_POST:
		return kverbs_post(kv, &kv->arg.post);
	case KVERBS_GATHER:
		return kverbs_gather(kv, &kv->arg.gather);
	case KVERBS_CALL:
		return kverbs_call(kv, arg);
	default:
		return -ENOTTY;
	}
}

static long kverbs_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct kverbs *kv = file->private_data;
	size_t size = min_t(size_t, _IOC_SIZE(command), sizeof(kv->arg));
	int err = -EFAULT;

	mutex_lock(&kv->lock);
	if (!copy_from_user(&kv->arg, (void __user *)arg, size))
		err = kverbs_dispatch(kv, command, arg);
	if (!err && copy_to_user((void __user *)arg, &kv->arg, size))
		err = -EFAULT;
	mutex_unlock(&kv->lock);
	return err;
}

static int kverbs_open(struct inode *inode, struct file *file)
{
	struct kverbs *kv = kzalloc(sizeof(*kv), GFP_KERNEL);

	if (!kv)
		return -ENOMEM;
	kv->buffer = kzalloc(BUFFER_SIZE, GFP_KERNEL);
	if (!kv->buffer) {
		kfree(kv);
		return -ENOMEM;
	}
	mutex_init(&kv->lock);
	spin_lock_init(&kv->events_lock);
	file->private_data = kv;
	return 0;
}

static int kverbs_release(struct inode *inode, struct file *file)
{
	struct kverbs *kv = file->private_data;

	kverbs_free(kv);
	if (kv->device)
		ib_device_put(kv->device);
	kfree(kv->buffer);
	kfree(kv);
	return 0;
}

static const struct file_operations kverbs_fops = {
	.owner = THIS_MODULE,
	.open = kverbs_open,
	.release = kverbs_release,
	.unlocked_ioctl = kverbs_ioctl,
};

static struct miscdevice kverbs_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "kverbs",
	.fops = &kverbs_fops,
	.mode = 0600,
};
module_misc_device(kverbs_device);

MODULE_DESCRIPTION("Kernel verbs for the selftests of rxe_fi");
MODULE_LICENSE("GPL");
