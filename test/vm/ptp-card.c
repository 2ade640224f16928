// For the guest: a cable with two ends. card0 stamps packets by a clock of its own (PHC), as QEMU's cards cannot.
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/module.h>
#include <linux/net_tstamp.h>
#include <linux/ptp_clock_kernel.h>

static struct net_device *card, *far;
static struct ptp_clock *phc;
static DEFINE_SPINLOCK(lock);
static s64 base_ns, base_raw_ns, rate_ppb;

// Reads the clock, after a step. A rate of NULL leaves it as it was.
static s64 advance(s64 step_ns, const s64 *ppb)
{
	unsigned long flags;
	s64 raw_ns, now_ns;

	spin_lock_irqsave(&lock, flags);
	raw_ns = ktime_get_raw_ns();
	now_ns = base_ns + (raw_ns - base_raw_ns) + (raw_ns - base_raw_ns) / 1000 * rate_ppb / 1000000 + step_ns;
	if (step_ns || ppb) {
		base_ns = now_ns;
		base_raw_ns = raw_ns;
		rate_ppb = ppb ? *ppb : rate_ppb;
	}
	spin_unlock_irqrestore(&lock, flags);
	return now_ns;
}

static int adjfine(struct ptp_clock_info *info, long scaled_ppm)
{
	s64 ppb = scaled_ppm_to_ppb(scaled_ppm);

	advance(0, &ppb);
	return 0;
}

static int adjtime(struct ptp_clock_info *info, s64 step_ns)
{
	advance(step_ns, NULL);
	return 0;
}

static int gettime(struct ptp_clock_info *info, struct timespec64 *time)
{
	*time = ns_to_timespec64(advance(0, NULL));
	return 0;
}

static int settime(struct ptp_clock_info *info, const struct timespec64 *time)
{
	return adjtime(info, timespec64_to_ns(time) - advance(0, NULL));
}

static struct ptp_clock_info clock_info = {
	.owner = THIS_MODULE, .name = "card0", .max_adj = 1000000,
	.adjfine = adjfine, .adjtime = adjtime, .gettime64 = gettime, .settime64 = settime,
};

static netdev_tx_t transmit(struct sk_buff *packet, struct net_device *from)
{
	struct skb_shared_hwtstamps stamp = { .hwtstamp = advance(0, NULL) };

	if (from == card && skb_shinfo(packet)->tx_flags & SKBTX_HW_TSTAMP)
		skb_tstamp_tx(packet, &stamp);
	skb_tx_timestamp(packet);
	if (__dev_forward_skb(from == card ? far : card, packet) == 0) {
		*skb_hwtstamps(packet) = stamp;
		netif_rx(packet);
	}
	return NETDEV_TX_OK;
}

// It stamps every packet, whatever it is asked for.
static int set_stamping(struct net_device *device, struct ifreq *request, int command)
{
	return command == SIOCSHWTSTAMP ? 0 : -EOPNOTSUPP;
}

static int stamping_info(struct net_device *device, struct ethtool_ts_info *info)
{
	info->so_timestamping = SOF_TIMESTAMPING_TX_HARDWARE | SOF_TIMESTAMPING_RX_HARDWARE | SOF_TIMESTAMPING_RAW_HARDWARE;
	info->phc_index = ptp_clock_index(phc);
	info->tx_types = BIT(HWTSTAMP_TX_ON);
	info->rx_filters = BIT(HWTSTAMP_FILTER_ALL);
	return 0;
}

static const struct net_device_ops device_ops = { .ndo_start_xmit = transmit, .ndo_eth_ioctl = set_stamping };
static const struct ethtool_ops tool_ops = { .get_ts_info = stamping_info };

static void set_up(struct net_device *device)
{
	ether_setup(device);
	eth_hw_addr_random(device);
	device->netdev_ops = &device_ops;
	device->ethtool_ops = &tool_ops;
}

static int __init start(void)
{
	phc = ptp_clock_register(&clock_info, NULL);
	card = alloc_netdev(0, "card0", NET_NAME_PREDICTABLE, set_up);
	far = alloc_netdev(0, "card1", NET_NAME_PREDICTABLE, set_up);
	return IS_ERR(phc) || !card || !far ? -ENOMEM : register_netdev(card) ?: register_netdev(far);
}

module_init(start);
MODULE_LICENSE("Dual MIT/GPL");
