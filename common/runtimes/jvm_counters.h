/*
 * The counters that a HotSpot JVM keeps in a shared file, /tmp/hsperfdata_USER/PID. They say
 * whether it is safe to ask it for something.
 */
#pragma once

#include "common/base/base.h"

enum jvm_readiness {
	JVM_STARTING,
	JVM_READY,
	/*
	 * Older than Java 16, which was the first to write a perf map, or told to take no requests.
	 */
	JVM_UNABLE,
};

enum jvm_readiness jvm_counters_judge(struct span file);
