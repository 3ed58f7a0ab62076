// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What a core PMU shows in /sys/bus/event_source/devices. */
#include <linux/device.h>

#include "lab.h"

static struct attribute *formats[] = {
	TEXT_FILE("event", "config:0-7"),      TEXT_FILE("umask", "config:8-15"),
	TEXT_FILE("edge", "config:18"),	       TEXT_FILE("inv", "config:23"),
	TEXT_FILE("cmask", "config:24-31"),    TEXT_FILE("ldlat", "config1:0-15"),
	TEXT_FILE("frontend", "config1:0-23"), TEXT_FILE("offcore_rsp", "config1:0-63"),
	TEXT_FILE("acr_mask", "config2:0-63"), NULL,
};

static struct attribute *events[] = {
	TEXT_FILE("cpu-cycles", "event=0x3c"),
	TEXT_FILE("instructions", "event=0xc0"),
	TEXT_FILE("ref-cycles", "event=0x00,umask=0x03"),
	TEXT_FILE("branch-instructions", "event=0xc4"),
	TEXT_FILE("branch-misses", "event=0xc5"),
	TEXT_FILE("cache-references", "event=0x2e,umask=0x4f"),
	TEXT_FILE("cache-misses", "event=0x2e,umask=0x41"),
	TEXT_FILE("mem-loads", "event=0xcd,umask=0x1,ldlat=3"),
	TEXT_FILE("mem-loads-aux", "event=0x03,umask=0x82"),
	TEXT_FILE("slots", "event=0x00,umask=0x4"),
	TEXT_FILE("topdown-retiring", "event=0x00,umask=0x80"),
	TEXT_FILE("topdown-bad-spec", "event=0x00,umask=0x81"),
	TEXT_FILE("topdown-fe-bound", "event=0x00,umask=0x82"),
	TEXT_FILE("topdown-be-bound", "event=0x00,umask=0x83"),
	TEXT_FILE("topdown-heavy-ops", "event=0x00,umask=0x84"),
	TEXT_FILE("topdown-br-mispredict", "event=0x00,umask=0x85"),
	TEXT_FILE("topdown-fetch-lat", "event=0x00,umask=0x86"),
	TEXT_FILE("topdown-mem-bound", "event=0x00,umask=0x87"),
	TEXT_FILE("mem-stores", "event=0xd0,umask=0x82"),
	TEXT_FILE("busy-time", "event=0x3c"),
	TEXT_FILE("busy-time.scale", "1e-6"),
	TEXT_FILE("busy-time.unit", "ms"),
	NULL,
};

static ssize_t max_precise_show(struct device *device, struct device_attribute *file, char *page)
{
	return sysfs_emit(page, "%u\n", settings.max_precise);
}

static ssize_t branches_show(struct device *device, struct device_attribute *file, char *page)
{
	return sysfs_emit(page, "%u\n", settings.branches);
}

static ssize_t cpus_show(struct device *device, struct device_attribute *file, char *page)
{
	const struct core_pmu *core = core_pmu_of(dev_get_drvdata(device));
	return sysfs_emit(page, "%*pbl\n", cpumask_pr_args(&core->cpus));
}

static DEVICE_ATTR_RO(max_precise);
static DEVICE_ATTR_RO(branches);
static DEVICE_ATTR_RO(cpus);

static struct attribute *caps[] = {
	&dev_attr_max_precise.attr,
	&dev_attr_branches.attr,
	TEXT_FILE("pmu_name", "lab"),
	NULL,
};

static struct attribute *top_level[] = { &dev_attr_cpus.attr, NULL };

static umode_t visible_mode(struct kobject *object, struct attribute *file, int index)
{
	bool is_big = is_big_core(dev_get_drvdata(kobj_to_dev(object)));
	bool is_topdown = !strcmp(file->name, "slots") || strstarts(file->name, "topdown-");
	bool hidden = (is_topdown && !(settings.topdown && is_big)) ||
		      (!strcmp(file->name, "mem-loads-aux") && !(settings.load_aux && is_big)) ||
		      (!strcmp(file->name, "acr_mask") && !settings.acr) ||
		      (!strcmp(file->name, "branches") && !settings.branches) ||
		      (!strcmp(file->name, "cpus") && !settings.hybrid);
	return hidden ? 0 : file->mode;
}

const struct attribute_group *core_groups[] = {
	&(struct attribute_group){ .name = "format", .attrs = formats, .is_visible = visible_mode },
	&(struct attribute_group){ .name = "events", .attrs = events, .is_visible = visible_mode },
	&(struct attribute_group){ .name = "caps", .attrs = caps, .is_visible = visible_mode },
	&(struct attribute_group){ .attrs = top_level, .is_visible = visible_mode },
	NULL,
};
