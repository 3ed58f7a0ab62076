/* The event grammar, the PMUs in sysfs, and vendors' event files. */
#include "record/grammar/event.h"
#include "record/names/vendor.h"
#include "tests/fuzz/target.h"

#define DEVICES "bus/event_source/devices/"

/* A tree is a line for each file: its path below the PMUs' folder, a space, and its contents. */
static const char *const trees[] = {
	"cpu/type 4\n"
	"cpu/caps/max_precise 3\n"
	"cpu/format/event config:0-7,32-35\n"
	"cpu/format/umask config:8-15\n"
	"cpu/format/ldlat config1:0-15\n"
	"cpu/format/acr_mask config2:0-63\n"
	"cpu/events/cpu-cycles event=0x3c\n"
	"cpu/events/mem-loads event=0xcd,umask=0x1,ldlat=3\n"
	"cpu/events/asks event=?\n"
	"power/type 9\n"
	"power/cpumask 0,2-3\n"
	"power/format/event config:0-7\n"
	"power/events/energy-pkg event=0x02\n"
	"power/events/energy-pkg.scale 2.3283064365386962890625e-10\n"
	"power/events/energy-pkg.unit Joules\n"
	"power/events/energy-pkg.per-pkg 1\n"
	"uncore_imc_0/type 12\n"
	"uncore_imc_0/cpumask 0\n"
	"uncore_imc_1/type 13\n"
	"uncore_imc_1/cpumask 0\n"
	"intel_pt/type 8\n"
	"intel_pt/format/tsc config:10\n"
	"intel_pt/format/psb_period config:24-27\n"
	"intel_pt/caps/psb_periods 3f\n",

	"cpu_core/type 4\n"
	"cpu_core/cpus 0-3\n"
	"cpu_core/format/event config:0-7\n"
	"cpu_core/events/slots event=0x00\n"
	"cpu_core/events/topdown-retiring event=0x80\n"
	"cpu_atom/type 10\n"
	"cpu_atom/cpus 4-7\n"
	"arm_spe_0/type 11\n"
	"arm_spe_0/cpumask 0-7\n"
	"arm_spe_0/caps/min_interval 256\n"
	"arm_spe_0/format/jitter config3:16\n",
};

static const char *const spellings[] = {
	"cycles:upp,r003c:kP,L1-dcache-load-misses,task-clock:DeGHI",
	"{cycles,instructions/period=1000,name='a b'/}:SW",
	"cpu/event=0x3c,umask=1,ldlat=3,freq=99,config1=0xff/u,cpu/mem-loads/,cpu/asks,event=1/",
	"{cycles/period=1000/,instructions/ratio-to-prev=0.5/}",
	"{intel_pt/tsc,psb_period=2,aux-action=start-paused/,cycles/aux-action=resume/}",
	"{intel_pt//u,branches/aux-sample-size=4096,aux-output/}",
	"imc/config=1/,uncore_*/config=2/,power/energy-pkg/,arm_spe/jitter/",
	"{slots,topdown-retiring},cpu_atom/cycles/,cpu_core/r1a/",
	"mem:0x1000/8:rw,mem:0x2000:x,hardware:event=0x3c,flags=up:1000",
};

static void install_tree(struct span tree)
{
	scratch_clear();
	scratch_write(DEVICES, span_of("", 0));
	AUTO_FREE char *lines = text_of_input(tree);
	for (char *rest = lines, *contents; (contents = strsep(&rest, "\n"));) {
		AUTO_BUFFER struct buffer path = { 0 };
		buffer_printf(&path, DEVICES "%s", strsep(&contents, " "));
		scratch_write(buffer_text(&path), span_of_string(contents));
	}
	REQUIRE(setenv("PMREC_SYSFS", scratch_folder(), 1) == 0);
}

/* libpmrec is told its events in their encoded spelling, which must give the same event. */
static void check_encoded_spelling(const struct event *event)
{
	AUTO_BUFFER struct buffer spelling = { 0 };
	event_spell_encoded(event, &spelling);
	AUTO_EVENT_LIST struct event_list again = { 0 };
	REQUIRE_OK(event_list_parse_core(&again, buffer_text(&spelling)));
	REQUIRE(again.events.count == 1);
	const struct event *copy = again.events.items[0];
	REQUIRE(strcmp(copy->typed, event->typed) == 0);
	REQUIRE(copy->attr.type == event->attr.type && copy->attr.config == event->attr.config);
}

static void parse_events(struct event_list *list, const char *text, bool with_every_name)
{
	size_t before = list->events.count;
	if (error_discard(with_every_name ? event_list_parse(list, text)
					  : event_list_parse_core(list, text)))
		REQUIRE(list->events.count == before);
	REQUIRE(list->events.count <= EVENT_LIST_LIMIT);
	for (size_t i = before; i < list->events.count; i++) {
		const struct event *event = list->events.items[i];
		REQUIRE(event->typed && event->name && event->pmu_name && event->unit);
		REQUIRE(event_is_leader(event->leader));
		touch_text(event->name);
	}
}

static void run_events(struct span input)
{
	static bool installed;
	if (!installed) {
		AUTO_BUFFER struct buffer tree = { 0 };
		buffer_printf(&tree, "%s%s", trees[0], trees[1]);
		install_tree(buffer_span(&tree));
		installed = true;
	}
	AUTO_FREE char *text = text_of_input(input);
	AUTO_EVENT_LIST struct event_list list = { 0 };
	parse_events(&list, text, true);
	if (list.events.count)
		check_encoded_spelling(*vector_last(&list.events));
}

static void make_event_seeds(seed_vector *seeds)
{
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		buffer_put_text(seed_add(seeds), spellings[i]);
	buffer_put_text(seed_add(seeds), "sched:sched_sw*,inst_retired.any:c=1");
}

const struct fuzz_target events_target = { "events", run_events, make_event_seeds };

static void run_sysfs(struct span input)
{
	install_tree(input);
	AUTO_EVENT_LIST struct event_list list = { 0 };
	REQUIRE_OK(pmu_set_load(&list.pmus));
	vector_for_each(entry, &list.pmus.pmus) {
		struct pmu *pmu = *entry;
		REQUIRE_OK(pmu_load_formats(pmu));
		vector_for_each(format, &pmu->formats) {
			struct perf_attr attr = { 0 };
			REQUIRE(pmu_format_set(format, pmu_format_limit(format), &attr));
			REQUIRE(pmu_format_get(format, &attr) == pmu_format_limit(format));
		}
		AUTO_BUFFER struct buffer text = { 0 };
		cpu_list_spell(pmu->cpus, &text);
		REQUIRE_OK(pmu_load_event_names(pmu));
		vector_for_each(name, &pmu->event_names) {
			buffer_clear(&text);
			buffer_printf(&text, "%s/%s/", pmu->name, *name);
			parse_events(&list, buffer_text(&text), false);
			parse_events(&list, *name, false);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		parse_events(&list, spellings[i], false);
}

static void make_sysfs_seeds(seed_vector *seeds)
{
	for (size_t i = 0; i < ARRAY_SIZE(trees); i++)
		buffer_put_text(seed_add(seeds), trees[i]);
}

const struct fuzz_target sysfs_target = { "sysfs", run_sysfs, make_sysfs_seeds };

static void run_vendor(struct span input)
{
	AUTO_VENDOR_TABLE struct vendor_table table = { 0 };
	error_discard(vendor_table_parse(&table, input, NULL));
	error_discard(vendor_table_parse(&table, input, "cpu"));
	vector_for_each(event, &table.events) {
		REQUIRE(event->alias.name && event->alias.terms && event->alias.unit);
		touch_text(event->alias.terms);
		touch_text(event->description);
		vendor_event_is_for(event, &(struct pmu){ .name = "cha_0", .family = "cha" });
	}
}

static void make_vendor_seeds(seed_vector *seeds)
{
	buffer_put_text(seed_add(seeds),
			"{\"Events\":[{\"EventName\":\"A.B\",\"EventCode\":\"0xB7, 0xBB\","
			"\"UMask\":\"0x01\",\"CounterMask\":\"2\",\"Invert\":\"1\","
			"\"MSRIndex\":\"0x1a6,0x1a7\",\"MSRValue\":\"0x10001\","
			"\"SampleAfterValue\":\"100003\",\"BriefDescription\":\"Things\"}]}");
	buffer_put_text(seed_add(seeds),
			"[{\"EventName\":\"READS\",\"EventCode\":17,\"Unit\":\"CHA\","
			"\"ScaleUnit\":\"64Bytes\",\"PerPkg\":\"1\",\"UMaskExt\":\"0xc8\","
			"\"Filter\":\"config1=0x40\"},{\"ArchStdEvent\":\"READS\"}]");
}

const struct fuzz_target vendor_target = { "vendor", run_vendor, make_vendor_seeds };
