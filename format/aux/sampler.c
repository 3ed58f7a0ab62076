#include "format/aux/sampler.h"

struct past_branch {
	uint64_t from;
	uint64_t to;
};

struct traced_thread {
	struct sampler *sampler;
	uint32_t tid;
	uint32_t cpu;
	/* In the trace's threads. */
	uint32_t row;
	/* The row and the stack's view hold until then. */
	uint64_t valid_until_ns;
	uint64_t born_ns;
	struct call_stack stack;
	/* Between these times it ran, now and then, where the trace has a gap. */
	uint64_t unseen_from_ns;
	uint64_t unseen_until_ns;
	/* The gap that it is in, or STEP_ON, and the module where that began. */
	enum step_kind gap;
	uint32_t gap_module;
	/* A ring of `branch_depth` branches, and how many it has had since the last gap. */
	struct past_branch *branches;
	uint64_t branch_count;
};

void sampler_deinit(struct sampler *sampler)
{
	vector_for_each(thread, &sampler->threads) {
		call_stack_deinit(&(*thread)->stack);
		free((*thread)->branches);
		free(*thread);
	}
	vector_deinit(&sampler->threads);
	map_deinit(&sampler->thread_numbers);
	map_deinit(&sampler->covered);
	buffer_deinit(&sampler->branch_frames);
	buffer_deinit(&sampler->branch_flags);
	places_deinit(&sampler->places);
}

static bool wants(const struct sampler *sampler, enum itrace_event event)
{
	return sampler->options.events & BIT(event);
}

static uint32_t frame_at(struct traced_thread *thread, uint64_t runtime_addr)
{
	return places_frame(&thread->sampler->places, &thread->stack.view, runtime_addr, false);
}

/* `sample->stack` holds the callers, if any. */
static void add_sample(struct traced_thread *thread, enum itrace_event event, uint64_t runtime_addr,
		       struct trace_sample *sample)
{
	struct sampler *sampler = thread->sampler;
	if (sampler->options.skipped) {
		sampler->options.skipped--;
		return;
	}
	sample->event = sampler->events[event];
	sample->cpu = thread->cpu;
	sample->thread = thread->row;
	sample->stack =
		places_stack(&sampler->places, sample->stack, frame_at(thread, runtime_addr));
	sample->flags |=
		PERF_RECORD_MISC_EXACT_IP |
		(is_kernel_address(runtime_addr) ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
	sampler->totals->samples[event]++;
	if (!sampler->places.err)
		sampler->places.err =
			trace_writer_add(sampler->writer, TRACE_SAMPLES, sample, NULL);
}

static void add_whole_call(void *context, const struct open_call *call, bool is_cut)
{
	struct traced_thread *thread = context;
	struct trace_sample sample = {
		.time_ns = call->start_ns,
		.period = thread->stack.time_ns - call->start_ns,
		.flags = (is_cut ? SAMPLE_CALL_NO_END : 0) |
			 (call->lacks_start ? SAMPLE_CALL_NO_START : 0),
	};
	add_sample(thread, ITRACE_WHOLE_CALLS, call->entry_addr, &sample);
}

/* For the events that are one step. */
static void add_step(struct stream_position *stream, enum itrace_event event,
		     const struct step *step)
{
	struct trace_sample sample = { .time_ns = stream->time_ns,
				       .period = 1,
				       .flags = (uint32_t)step->kind << SAMPLE_STEP_SHIFT,
				       .data_addr = step->to };
	if (event == ITRACE_BRANCHES)
		sample.data_frame = frame_at(stream->thread, step->to);
	add_sample(stream->thread, event, step_from(step), &sample);
}

static struct traced_thread *find_thread(struct sampler *sampler, uint32_t tid)
{
	uint64_t number = map_get(&sampler->thread_numbers, tid);
	if (number)
		return sampler->threads.items[number - 1];
	AUTO_FREE struct traced_thread *thread = calloc(1, sizeof(*thread));
	AUTO_FREE struct past_branch *branches =
		calloc(sampler->options.branch_depth + 1, sizeof(*branches));
	bool has_room = thread && branches &&
			vector_reserve(&sampler->threads, sampler->threads.count + 1) &&
			map_put(&sampler->thread_numbers, tid, sampler->threads.count + 1);
	if (!has_room) {
		places_check(&sampler->places, false);
		return NULL;
	}
	*thread = (struct traced_thread){
		.sampler = sampler,
		.tid = tid,
		.stack = { .places = &sampler->places,
			   .spreads_calls = sampler->options.spreads_calls,
			   .on_call = wants(sampler, ITRACE_WHOLE_CALLS) ? add_whole_call : NULL,
			   .context = thread },
		.branches = take_ptr(&branches),
	};
	return sampler->threads.items[sampler->threads.count++] = take_ptr(&thread);
}

static void choose_row(struct traced_thread *thread, const struct task_facts *facts)
{
	struct places *places = &thread->sampler->places;
	struct trace *trace = places->trace;
	struct trace_thread row = { space_view_process(&thread->stack.view), thread->tid,
				    .comm = facts->comm };
	struct trace_thread old = trace->threads.items[thread->row];
	if (!row.process && thread->row)
		row.process = old.process;
	if (thread->row && old.process == row.process && strcmp(old.comm, row.comm) == 0)
		return;
	struct trace_process process = { .pid = facts->pid,
					 .recording = thread->sampler->recording };
	if (!row.process && places_check(places, vector_push(&trace->processes, process)))
		row.process = trace->processes.count - 1;
	row.comm = trace_keep(trace, span_of_string(row.comm));
	if (places_check(places, row.comm && vector_push(&trace->threads, row)))
		thread->row = trace->threads.count - 1;
}

/* Brings the thread's name and mappings up to the stream's time. */
static void refresh(struct stream_position *stream)
{
	struct traced_thread *thread = stream->thread;
	const struct machine *machine = thread->sampler->places.machine;
	struct task_facts facts = machine_task(machine, thread->tid, stream->time_ns);
	if (facts.born_ns != thread->born_ns) {
		call_stack_break(&thread->stack, false);
		thread->stack.is_new = facts.born_ns > stream->known_since_ns;
		thread->born_ns = facts.born_ns;
	}
	thread->stack.view = machine_space(machine, facts.pid, stream->time_ns);
	thread->valid_until_ns = MIN(facts.valid_until_ns, thread->stack.view.valid_until_ns);
	choose_row(thread, &facts);
}

static void interrupt_thread(struct traced_thread *thread, enum step_kind gap)
{
	call_stack_break(&thread->stack, gap != STEP_NOT_RECORDED);
	thread->branch_count = 0;
	thread->gap = gap;
}

static void switch_thread(struct sampler *sampler, struct stream_position *stream, uint32_t tid)
{
	struct traced_thread *previous = stream->thread, *thread = find_thread(sampler, tid);
	if (!thread)
		return;
	stream->thread = thread;
	thread->cpu = stream->cpu;
	refresh(stream);
	if (thread->unseen_until_ns && stream->time_ns >= thread->unseen_from_ns) {
		interrupt_thread(thread, STEP_NOT_RECORDED);
		if (stream->time_ns >= thread->unseen_until_ns)
			thread->unseen_until_ns = 0;
	}
	if (previous && previous != thread && stream->runtime_addr) {
		previous->stack.resume_addr = stream->runtime_addr;
		thread->stack.time_ns = MAX(thread->stack.time_ns, stream->time_ns);
		call_stack_resume(&thread->stack, stream->runtime_addr);
	}
}

static void take_gap(struct sampler *sampler, struct stream_position *stream,
		     const struct step *step)
{
	struct traced_thread *thread = stream->thread;
	stream->runtime_addr = 0;
	uint32_t module =
		places_find(&sampler->places, &thread->stack.view, step->start)->function.module;
	/* A decoder reports missing code again at each sync point. */
	if (thread->gap == step->kind && step->kind == STEP_NO_CODE && thread->gap_module == module)
		return;
	thread->gap_module = module;
	interrupt_thread(thread, step->kind);
	sampler->totals->gaps[step->kind]++;
	if (step->kind == STEP_NO_CODE) {
		uint64_t *count = map_slot(&sampler->totals->missing_code, module);
		if (places_check(&sampler->places, count != NULL))
			++*count;
	}
	uint32_t unlisted = sampler->options.unlisted_gaps | BIT(STEP_NOT_RECORDED);
	if (wants(sampler, ITRACE_ERRORS) && !(unlisted & BIT(step->kind)))
		add_step(stream, ITRACE_ERRORS, step);
}

static void put_last_branches(struct traced_thread *thread, struct trace_sample *sample)
{
	struct sampler *sampler = thread->sampler;
	uint64_t depth = sampler->options.branch_depth;
	buffer_clear(&sampler->branch_frames);
	buffer_clear(&sampler->branch_flags);
	for (uint64_t age = 1; age <= MIN(depth, thread->branch_count); age++) {
		struct past_branch branch = thread->branches[(thread->branch_count - age) % depth];
		buffer_put_u32(&sampler->branch_frames, frame_at(thread, branch.from));
		buffer_put_u32(&sampler->branch_frames, frame_at(thread, branch.to));
		buffer_put_u64(&sampler->branch_flags, 0);
	}
	places_check(&sampler->places,
		     !sampler->branch_frames.failed && !sampler->branch_flags.failed);
	sample->branch_frames = buffer_span(&sampler->branch_frames);
	sample->branch_flags = buffer_span(&sampler->branch_flags);
}

static void add_instruction(struct sampler *sampler, struct stream_position *stream,
			    uint64_t runtime_addr)
{
	struct trace_sample sample = { .time_ns = stream->time_ns, .period = stream->instructions };
	stream->instructions = 0;
	if (sampler->options.stack_depth) {
		enum stack_end end;
		sample.stack = call_stack_callers(&stream->thread->stack,
						  sampler->options.stack_depth - 1, &end);
		sample.flags = end << SAMPLE_STACK_END_SHIFT;
	}
	if (sampler->options.branch_depth)
		put_last_branches(stream->thread, &sample);
	add_sample(stream->thread, ITRACE_INSTRUCTIONS, runtime_addr, &sample);
}

static void count_instructions(struct sampler *sampler, struct stream_position *stream,
			       const struct step *step)
{
	uint64_t period = sampler->options.period;
	if (sampler->options.unit == PERIOD_NANOSECONDS) {
		stream->instructions += step->count;
		if (stream->time_ns < stream->next_sample_ns)
			return;
		stream->next_sample_ns = stream->time_ns - stream->time_ns % period + period;
		add_instruction(sampler, stream, step_from(step));
	} else if (stream->instructions + step->count < period) {
		stream->instructions += step->count;
	} else {
		for (uint64_t rest = step->instructions; rest; rest &= rest - 1) {
			if (++stream->instructions == period)
				add_instruction(sampler, stream,
						step->start + __builtin_ctzll(rest));
		}
	}
}

static void cover(struct sampler *sampler, struct traced_thread *thread, const struct step *step)
{
	uint32_t id = frame_at(thread, step->start);
	uint64_t *is_covered = map_slot(&sampler->covered, map_pair(id, step->count));
	if (!is_covered || *is_covered) {
		places_check(&sampler->places, is_covered != NULL);
		return;
	}
	*is_covered = true;
	const struct trace_frame *frame = &sampler->places.trace->frames.items[id];
	struct covered_range range = { frame->module, step->size, frame->offset };
	places_check(&sampler->places, vector_push(&sampler->totals->covered, range));
	for (uint64_t rest = step->instructions; rest; rest &= rest - 1)
		add_sample(thread, ITRACE_COVERAGE, step->start + __builtin_ctzll(rest),
			   &(struct trace_sample){ .period = 1 });
	/* Callers are shown by their return addresses, which need lines too. */
	if (step->kind == STEP_CALL)
		places_frame(&sampler->places, &thread->stack.view, step->start + step->size, true);
}

static void take_branch(struct sampler *sampler, struct stream_position *stream,
			const struct step *step)
{
	const struct itrace_options *options = &sampler->options;
	struct traced_thread *thread = stream->thread;
	/* perf counts the end of tracing as a call, whatever ended it. */
	uint32_t kinds = BIT(step->kind) | (step->to ? 0 : BIT(STEP_CALL));
	if (wants(sampler, ITRACE_BRANCHES) && options->branch_kinds & kinds)
		add_step(stream, ITRACE_BRANCHES, step);
	if (options->branch_depth)
		thread->branches[thread->branch_count++ % options->branch_depth] =
			(struct past_branch){ step_from(step), step->to };
	if (!options->stack_depth && !thread->stack.on_call)
		return;
	thread->stack.time_ns = MAX(thread->stack.time_ns, stream->time_ns);
	if (step->kind == STEP_BEGIN)
		call_stack_resume(&thread->stack, step->to);
	else
		call_stack_branch(&thread->stack, step);
}

static void take_step(struct sampler *sampler, struct stream_position *stream,
		      const struct step *step)
{
	if (step->count) {
		sampler->totals->instructions += step->count;
		stream->thread->gap = STEP_ON;
		if (wants(sampler, ITRACE_INSTRUCTIONS))
			count_instructions(sampler, stream, step);
		if (wants(sampler, ITRACE_COVERAGE))
			cover(sampler, stream->thread, step);
	} else if (step_is_gap(step->kind)) {
		take_gap(sampler, stream, step);
		return;
	} else if (step->kind == STEP_VALUE) {
		if (wants(sampler, ITRACE_VALUES))
			add_step(stream, ITRACE_VALUES, step);
		return;
	} else if (step->kind == STEP_BEGIN && stream->runtime_addr) {
		if (stream->runtime_addr == step->to)
			return;
		take_gap(sampler, stream,
			 &(struct step){ .kind = STEP_MISMATCH, .start = stream->runtime_addr });
	}
	stream->runtime_addr = step->to;
	if (step->kind != STEP_ON)
		take_branch(sampler, stream, step);
}

/* Either this time or an earlier one is wrong, so no call may span the two. */
static void set_clock_back(struct sampler *sampler, struct stream_position *stream,
			   uint64_t time_ns)
{
	uint64_t runtime_addr = stream->runtime_addr;
	take_gap(sampler, stream, &(struct step){ .kind = STEP_MISMATCH, .start = runtime_addr });
	stream->runtime_addr = runtime_addr;
	stream->time_ns = stream->thread->stack.time_ns = time_ns;
	stream->next_sample_ns = 0;
	refresh(stream);
}

size_t sampler_take(struct sampler *sampler, struct stream_position *stream,
		    const struct step *steps, size_t count, uint64_t until_ns)
{
	for (size_t i = 0; i < count && !sampler->places.err; i++) {
		const struct step *step = &steps[i];
		if (step->time_ns > stream->time_ns) {
			if (step->time_ns > until_ns)
				return i;
			if (stream->runtime_addr) {
				sampler->totals->ticks++;
				sampler->totals->ticked_ns += step->time_ns - stream->time_ns;
			}
			stream->time_ns = step->time_ns;
			if (stream->thread && step->kind != STEP_THREAD &&
			    stream->time_ns >= stream->thread->valid_until_ns)
				refresh(stream);
		} else if (stream->time_ns - step->time_ns > STEP_MAX_SETBACK_NS && step->time_ns &&
			   stream->thread) {
			set_clock_back(sampler, stream, step->time_ns);
		}
		if (step->kind == STEP_THREAD)
			switch_thread(sampler, stream, (uint32_t)step->to);
		else if (stream->thread)
			take_step(sampler, stream, step);
	}
	return count;
}

void sampler_skip(struct sampler *sampler, struct stream_position *stream, enum step_kind gap,
		  uint64_t until_ns)
{
	struct traced_thread *running = stream->thread;
	if (running)
		take_gap(sampler, stream,
			 &(struct step){ .kind = gap, .start = stream->runtime_addr });
	else
		sampler->totals->gaps[gap]++;
	struct unrecorded_span span = { sampler->recording, stream->cpu, stream->time_ns,
					until_ns };
	if (gap == STEP_NOT_RECORDED && until_ns != UINT64_MAX)
		places_check(&sampler->places, vector_push(&sampler->totals->unrecorded, span));
	stream->known_since_ns = until_ns;
	for (uint64_t time_ns = stream->time_ns ?: 1, next_ns; time_ns < until_ns;
	     time_ns = next_ns) {
		uint32_t tid = machine_running_tid(sampler->places.machine, stream->cpu, time_ns,
						   &next_ns);
		struct traced_thread *thread = tid == TRACE_NONE ? NULL : find_thread(sampler, tid);
		if (!thread || (thread == running && time_ns == stream->time_ns))
			continue;
		if (!thread->unseen_until_ns || time_ns < thread->unseen_from_ns)
			thread->unseen_from_ns = time_ns;
		thread->unseen_until_ns = MAX(thread->unseen_until_ns, time_ns);
	}
}

struct error *sampler_finish(struct sampler *sampler)
{
	vector_for_each(thread, &sampler->threads)
		call_stack_break(&(*thread)->stack, false);
	return take_ptr(&sampler->places.err);
}
