#include "common/cli/json.h"
#include "record/commands/sysinfo_output.h"

static const char *const topic_keys[TOPIC_COUNT] = {
	"features", "exclusions", "sample_types", "branch_filters", "user_page",
};

struct named_measure {
	const char *key;
	const struct probed_number *measure;
	bool is_mask;
};

static void put_answer(struct json_writer *json, const char *key, struct answer answer)
{
	if (answer.support == SUPPORT_UNTESTED)
		json_put_null(json, key);
	else
		json_put_bool(json, key, answer.support == SUPPORT_YES);
}

static void put_strings(struct json_writer *json, const char *key, const string_vector *strings)
{
	json_begin_array(json, key);
	vector_for_each(string, strings)
		json_put_string(json, NULL, *string);
	json_end_array(json);
}

static void put_skids(struct json_writer *json, const struct pmu_survey *pmu)
{
	json_begin_array(json, "skid");
	for (size_t level = 0; level < pmu->skid_count; level++) {
		const struct skid *skid = &pmu->skids[level];
		json_begin_object(json, NULL);
		json_put_u64(json, "precise_ip", level);
		json_put_u64(json, "samples", skid->samples);
		if (skid->answer.support == SUPPORT_YES) {
			json_put_u64(json, "on_the_branch", skid->on_the_branch);
			json_put_u64(json, "median", skid->median);
			json_put_u64(json, "percentile_90", skid->percentile_90);
		} else {
			json_put_string(json, "untested", skid->answer.reason);
		}
		json_end_object(json);
	}
	json_end_array(json);
}

/* The reason for each null. Outside `features`, a key has its object's name in front. */
static void put_reasons(struct json_writer *json, const struct pmu_survey *pmu,
			const struct named_measure *measures)
{
	json_begin_object(json, "untested");
	for (; measures->key; measures++) {
		if (measures->measure->answer.support == SUPPORT_UNTESTED)
			json_put_string(json, measures->key, measures->measure->answer.reason);
	}
	vector_for_each(finding, &pmu->findings) {
		char key[64];
		snprintf(key, sizeof(key), "%s.%s", topic_keys[finding->topic], finding->key);
		if (finding->answer.support == SUPPORT_UNTESTED)
			json_put_string(json, finding->topic == TOPIC_FEATURES ? finding->key : key,
					finding->answer.reason);
	}
	json_end_object(json);
}

static void put_pmu(struct json_writer *json, const struct pmu_survey *pmu)
{
	const struct named_measure measures[] = {
		{ "max_precise", &pmu->max_precise, false },
		{ "max_group_size", &pmu->max_group_size, false },
		{ "branch_depth", &pmu->branch_depth, false },
		{ "counter_width", &pmu->counter_width, false },
		{ "user_registers", &pmu->user_registers, true },
		{ "interrupt_registers", &pmu->interrupt_registers, true },
		{ "precise_interrupt_registers", &pmu->precise_interrupt_registers, true },
		{ 0 },
	};
	json_begin_object(json, NULL);
	json_put_string(json, "name", pmu->name);
	json_put_u64(json, "type", pmu->pmu->type);
	put_strings(json, "instances", &pmu->instances);
	json_put_string(json, "event", pmu->event_name);
	for (const struct named_measure *named = measures; named->key; named++) {
		if (named->measure->answer.support == SUPPORT_UNTESTED)
			json_put_null(json, named->key);
		else if (named->is_mask)
			json_put_hex(json, named->key, named->measure->value);
		else
			json_put_u64(json, named->key, named->measure->value);
	}
	for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
		json_begin_object(json, topic_keys[topic]);
		vector_for_each(finding, &pmu->findings) {
			if (finding->topic == topic)
				put_answer(json, finding->key, finding->answer);
		}
		json_end_object(json);
	}
	put_skids(json, pmu);
	put_reasons(json, pmu, measures);
	json_end_object(json);
}

static void put_setting(struct json_writer *json, const char *key, int64_t value)
{
	if (value == SETTING_UNKNOWN)
		json_put_null(json, key);
	else
		json_put_i64(json, key, value);
}

static struct error *put_core_types(struct json_writer *json, const struct pmu_set *set)
{
	AUTO_BUFFER struct buffer cpus = { 0 };
	json_begin_array(json, "core_types");
	vector_for_each(pmu, &set->pmus) {
		if (!(*pmu)->is_core)
			continue;
		buffer_clear(&cpus);
		cpu_list_spell((*pmu)->cpus, &cpus);
		json_begin_object(json, NULL);
		json_put_string(json, "pmu", (*pmu)->name);
		json_put_string(json, "cpus", cpus.size ? buffer_text(&cpus) : NULL);
		json_end_object(json);
	}
	json_end_array(json);
	return buffer_check(&cpus);
}

static struct error *put_machine(struct json_writer *json, const struct survey *survey)
{
	const struct machine_survey *machine = &survey->machine;
	AUTO_VECTOR string_vector capabilities = { 0 };
	TRY(list_capabilities(&machine->privileges, &capabilities));

	json_begin_object(json, "machine");
	json_put_string(json, "cpu", machine->cpu.model);
	json_put_string(json, "cpuid", machine->cpu.cpuid);
	json_put_u64(json, "online_cpus", machine->online_cpus.count);
	TRY(put_core_types(json, &survey->events.pmus));
	json_put_string(json, "hypervisor",
			*machine->cpu.hypervisor ? machine->cpu.hypervisor : NULL);
	json_put_string(json, "kernel", machine->system.release);
	json_put_string(json, "arch", machine->system.machine);
	put_setting(json, "paranoid", machine->privileges.paranoid);
	put_strings(json, "capabilities", &capabilities);
	put_setting(json, "max_sample_rate", machine->max_sample_rate);
	put_setting(json, "mlock_kb", machine->mlock_kb);
	put_setting(json, "memlock_limit",
		    machine->memlock_limit > INT64_MAX ? -1 : (int64_t)machine->memlock_limit);
	put_setting(json, "kptr_restrict", machine->kptr_restrict);
	put_setting(json, "nmi_watchdog", machine->nmi_watchdog);
	json_put_string(json, "tracefs", machine->tracefs);
	json_put_bool(json, "blocked_by_container", machine->blocked_by_container);
	json_end_object(json);
	return NULL;
}

struct error *survey_print_json(const struct survey *survey, FILE *out)
{
	struct json_writer json = { .out = out, .line_depth = 3 };
	json_begin_object(&json, NULL);
	TRY(put_machine(&json, survey));
	json_begin_array(&json, "pmus");
	vector_for_each(pmu, &survey->pmus)
		put_pmu(&json, pmu);
	json_end_array(&json);

	json_begin_array(&json, "abilities");
	vector_for_each(ability, &survey->machine.abilities) {
		json_begin_object(&json, NULL);
		json_put_string(&json, "name", ability->key);
		json_put_string(&json, "description", ability->description);
		put_answer(&json, "possible", ability->answer);
		json_put_string(&json, "remedy", ability->remedy);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
	return NULL;
}
