#include "report/warnings/runtime_advice.h"

#include "common/base/text.h"

#define INTERPRETER_FLAG "--interpreted-frames-native-stack"
/* Every program spends a little time in the interpreter while it starts. */
#define NOTABLE_INTERPRETER_PERCENT 10

#define GENERATED "this is generated code: "
#define JAVA_NAMES                                                                        \
	"pmrec asks a JVM of Java 17 or later for names unless it has -XX:-UsePerfData "  \
	"or -XX:+DisableAttachMechanism, but misses what it compiles last; for all, run " \
	"java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"
#define NODE_NAMES "run node --perf-basic-prof, or for lines and annotate too, node --perf-prof"

static bool has_module(const struct trace *trace, const char *name)
{
	vector_for_each(module, &trace->modules) {
		if (strcmp(module->name, name) == 0 ||
		    (strstr(name, ".so") && text_starts_with(module->name, name)))
			return true;
	}
	return false;
}

static bool has_java(const struct trace *trace)
{
	return has_module(trace, "libjvm.so");
}

const char *runtime_advice_on_names(const struct trace *trace)
{
	bool has_node = has_module(trace, "node") || has_module(trace, "libnode.so");
	if (has_java(trace))
		return has_node ? GENERATED NODE_NAMES "\n" JAVA_NAMES : GENERATED JAVA_NAMES;
	return has_node ? GENERATED NODE_NAMES
			: GENERATED "have the JIT write /tmp/perf-PID.map or a jitdump file";
}

const char *runtime_advice_on_stacks(const struct trace *trace)
{
	return has_java(trace) ? "\nJava's stacks need java -XX:+PreserveFramePointer" : "";
}

static bool is_of_v8s_interpreter(const char *name)
{
	return text_starts_with(name, "Builtins_") &&
	       (text_ends_with(name, "Handler") || strstr(name, "InterpreterEntry"));
}

struct error *warn_of_interpreted_javascript(struct warnings *warnings,
					     const struct symbolizer *symbolizer,
					     const struct sums *sums)
{
	const struct trace *trace = symbolizer->trace;
	if (!has_module(trace, "node") && !has_module(trace, "libnode.so"))
		return NULL;
	uint64_t total = 0, interpreted = 0;
	vector_for_each(sum, &sums->all) {
		uint32_t frame = trace->stacks.items[sum->key.stack].frame;
		total += sum->samples;
		if (is_of_v8s_interpreter(symbolizer_function(symbolizer, frame)->mangled))
			interpreted += sum->samples;
	}
	double share = percent_of(interpreted, total);
	if (share < NOTABLE_INTERPRETER_PERCENT ||
	    strstr(trace_property(trace, 0, PROPERTY_TARGET) ?: "", INTERPRETER_FLAG))
		return NULL;
	return warnings_add(
		warnings, "unresolved",
		"%.1f%% of the samples are in V8's interpreter, and do not say for which "
		"JavaScript function\nfor those, record -g node "
		"--perf-basic-prof " INTERPRETER_FLAG,
		share);
}
