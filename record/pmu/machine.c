#include "record/pmu/machine.h"

#include <limits.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "common/base/text.h"

/* Older headers lack the name. */
#define CAPABILITY_PERFMON 38
#define CAPABILITY_BPF 39
/* The kernel gives the first user namespace this fixed inode number. */
#define FIRST_USER_NAMESPACE_INODE 0xeffffffdU

#if defined(__x86_64__)
#include <cpuid.h>

#define HYPERVISOR_PRESENT BIT(31)

static void read_hypervisor(struct cpu_identity *ret)
{
	static const char *const names[][2] = {
		{ "KVMKVMKVM", "KVM" },	      { "Microsoft Hv", "Hyper-V" },
		{ "VMwareVMware", "VMware" }, { "XenVMMXenVMM", "Xen" },
		{ "TCGTCGTCGTCG", "QEMU" },   { "VBoxVBoxVBox", "VirtualBox" },
	};
	uint32_t highest_leaf, words[4] = { 0 };
	__cpuid(0x40000000, highest_leaf, words[0], words[1], words[2]);
	const char *name = "unknown";
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strcmp((const char *)words, names[i][0]) == 0)
			name = names[i][1];
	}
	snprintf(ret->hypervisor, sizeof(ret->hypervisor), "%s", name);
}

/* The instruction is used because /proc/cpuinfo takes milliseconds on a large machine. */
void cpu_identity_read(struct cpu_identity *ret)
{
	*ret = (struct cpu_identity){ 0 };
	uint32_t unused[2], vendor_words[4] = { 0 }, signature, features;
	__cpuid(0, unused[0], vendor_words[0], vendor_words[2], vendor_words[1]);
	const char *vendor = (const char *)vendor_words;
	if (strcmp(vendor, "GenuineIntel") == 0)
		ret->vendor = CPU_VENDOR_INTEL;
	else if (strcmp(vendor, "AuthenticAMD") == 0 || strcmp(vendor, "HygonGenuine") == 0)
		ret->vendor = CPU_VENDOR_AMD;

	__cpuid(1, signature, unused[0], features, unused[1]);
	uint32_t family = signature >> 8 & 0xf, model = signature >> 4 & 0xf;
	if (family == 0xf)
		family += signature >> 20 & 0xff;
	if (family >= 6)
		model |= (signature >> 16 & 0xf) << 4;
	snprintf(ret->cpuid, sizeof(ret->cpuid), "%s-%u-%X-%X", vendor, family, model,
		 signature & 0xf);

	uint32_t brand[13] = { 0 };
	for (unsigned int i = 0; i < 12; i += 4)
		__get_cpuid(0x80000002 + i / 4, &brand[i], &brand[i + 1], &brand[i + 2],
			    &brand[i + 3]);
	snprintf(ret->model, sizeof(ret->model), "%s", text_trim((char *)brand));
	if (features & HYPERVISOR_PRESENT)
		read_hypervisor(ret);
}
#else
void cpu_identity_read(struct cpu_identity *ret)
{
	*ret = (struct cpu_identity){ 0 };
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/devices/system/cpu/cpu0/regs/identification/midr_el1",
		 sysfs_root());
	AUTO_FREE char *text = NULL;
	uint64_t midr;
	if (error_discard(file_read_text(path, &text)) || !text_to_u64(text, &midr))
		return;
	snprintf(ret->cpuid, sizeof(ret->cpuid), "%s", text);
	snprintf(ret->model, sizeof(ret->model), "implementer %#x, part %#x",
		 (unsigned int)(midr >> 24 & 0xff), (unsigned int)(midr >> 4 & 0xfff));
}
#endif

struct error *machine_online_cpus(struct arena *storage, struct cpu_list *ret)
{
	/*
	 * Events are opened on these, so they come from the real /sys, whatever PMREC_SYSFS says.
	 */
	AUTO_FREE char *text = NULL;
	if (TRY_OPTIONAL(file_read_text("/sys/devices/system/cpu/online", &text)) && *text)
		return cpu_list_parse(text, storage, ret);
	char all[32];
	long count = sysconf(_SC_NPROCESSORS_ONLN);
	snprintf(all, sizeof(all), "0-%ld", MAX(count, 1) - 1);
	return cpu_list_parse(all, storage, ret);
}

struct error *machine_read_setting(const char *name, int64_t *ret)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "/proc/sys/kernel/%s", name);
	*ret = SETTING_UNKNOWN;
	return error_only_shortage(file_read_integer(path, ret));
}

int64_t machine_setting(const char *name)
{
	int64_t value;
	error_discard(machine_read_setting(name, &value));
	return value;
}

static uint64_t effective_capabilities(void)
{
	struct stat status;
	if (stat("/proc/self/ns/user", &status) == 0 && status.st_ino != FIRST_USER_NAMESPACE_INODE)
		return 0;
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = { 0 };
	if (syscall(SYS_capget, &header, data) < 0)
		return 0;
	return (uint64_t)data[1].effective << 32 | data[0].effective;
}

void privileges_read(struct privileges *ret)
{
	uint64_t capabilities = effective_capabilities();
	*ret = (struct privileges){
		.paranoid = machine_setting("perf_event_paranoid"),
		.cap_perfmon = capabilities & BIT(CAPABILITY_PERFMON),
		.cap_bpf = capabilities & BIT(CAPABILITY_BPF),
		.cap_sys_admin = capabilities & BIT(CAP_SYS_ADMIN),
		.cap_sys_ptrace = capabilities & BIT(CAP_SYS_PTRACE),
		.cap_ipc_lock = capabilities & BIT(CAP_IPC_LOCK),
		.cap_syslog = capabilities & BIT(CAP_SYSLOG),
		.seccomp = prctl(PR_GET_SECCOMP) > 0,
	};
}

bool privileges_allow(const struct privileges *privileges, int level)
{
	/* Above 2, which is Debian's and Ubuntu's own addition, CAP_PERFMON is not enough. */
	return privileges->cap_sys_admin || privileges->paranoid <= level ||
	       (privileges->cap_perfmon && privileges->paranoid <= 2);
}
