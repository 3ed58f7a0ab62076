/* Facts about this machine and what it lets this process do. Reading them changes nothing. */
#pragma once

#include "record/pmu/pmu.h"

enum cpu_vendor {
	CPU_VENDOR_OTHER,
	CPU_VENDOR_INTEL,
	/* Hygon too. */
	CPU_VENDOR_AMD,
};

/* Text that could not be found out is empty. */
struct cpu_identity {
	enum cpu_vendor vendor;
	/* "Intel(R) Xeon(R) CPU E5-2680 v4 @ 2.40GHz" */
	char model[64];
	/* As in vendors' mapfiles: "GenuineIntel-6-4F-1", or the MIDR "0x00000000410fd0c0". */
	char cpuid[64];
	/* "KVM" */
	char hypervisor[16];
};

void cpu_identity_read(struct cpu_identity *ret);

/* The CPUs that are online. Never empty. */
MUST_CHECK struct error *machine_online_cpus(struct arena *storage, struct cpu_list *ret);

/* The value of a setting that cannot be read. */
#define SETTING_UNKNOWN INT64_MIN

/* /proc/sys/kernel/NAME, such as "perf_event_paranoid" or "perf_event_mlock_kb". */
MUST_CHECK struct error *machine_read_setting(const char *name, int64_t *ret);
/* The same for choosing advice, where a shortage of the machine may leave it unknown too. */
int64_t machine_setting(const char *name);

struct privileges {
	int64_t paranoid;
	/* Capabilities count only in the first user namespace, and are false in any other. */
	bool cap_perfmon;
	bool cap_bpf;
	bool cap_sys_admin;
	bool cap_sys_ptrace;
	bool cap_ipc_lock;
	bool cap_syslog;
	/* A filter on system calls is in force, as in most containers. */
	bool seccomp;
};

void privileges_read(struct privileges *ret);

/* Whether the paranoid setting lets this process do what anyone may do at `level`. */
bool privileges_allow(const struct privileges *privileges, int level);
