#include "record/inspector/inspector.h"

#include <errno.h>
#include <sys/resource.h>

#include "common/base/clock.h"
#include "common/base/vector.h"
#include "record/inspector/sleeper.h"
#include "record/target/proc.h"

#define MAX_QUESTIONS 65536
/* An exec is reported before its arguments are in place. Each attempt waits twice as long. */
#define FIRST_RETRY_NS (NS_PER_MS / 10)
#define MAX_ATTEMPTS 10

typedef VECTOR(struct question) question_vector;

struct inspector {
	struct queue *queue;
	size_t budget;
	struct python_sleepers *python;
	pthread_t thread;
	bool started;

	/* The thread's own. */
	question_vector pending;
	struct buffer answer;

	/* Guards the rest. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	question_vector asked;
	bool stopping;
	uint64_t refusals;
};

static void put_answer(struct inspector *inspector, enum entry_kind kind)
{
	struct queue *queue = inspector->queue;
	queue_lock(queue);
	queue->filling.failed |= inspector->answer.failed;
	if (kind != ENTRY_SLEEPER || queue->filling.size < inspector->budget)
		queue_put_entry(queue, kind, buffer_span(&inspector->answer));
	queue_unlock_quietly(queue);
}

static void answer_where_asleep(struct inspector *inspector, uint32_t tid)
{
	int errnum = sleeper_read(tid, inspector->python, &inspector->answer);
	if (errnum == 0 || errnum == ENOMEM)
		put_answer(inspector, ENTRY_SLEEPER);
	/* The files of a thread that has begun to exit belong to root. */
	struct proc_task task;
	if ((errnum != EPERM && errnum != EACCES) || !proc_read_task(tid, &task) ||
	    task.state != 'S')
		return;
	pthread_mutex_lock(&inspector->lock);
	inspector->refusals++;
	pthread_mutex_unlock(&inspector->lock);
}

/* Returns false if the question is to be asked again. */
static bool answer_arguments(struct inspector *inspector, struct question *question)
{
	struct buffer *answer = &inspector->answer;
	struct arguments_entry entry = { .pid = question->id, .began_ns = question->began_ns };
	buffer_clear(answer);
	buffer_put_zeros(answer, sizeof(entry));
	bool exists = proc_read_arguments(question->id, answer);
	entry.time_ns = clock_now_ns(CLOCK_MONOTONIC);
	if (answer->size > sizeof(entry) || answer->failed) {
		if (!answer->failed)
			memcpy(answer->data, &entry, sizeof(entry));
		put_answer(inspector, ENTRY_ARGUMENTS);
		return true;
	}
	question->due_ns = entry.time_ns + (FIRST_RETRY_NS << question->attempts);
	return !exists || ++question->attempts == MAX_ATTEMPTS;
}

/* Answers what is due. Returns when the next of the other questions is, or 0. */
static uint64_t answer_questions(struct inspector *inspector)
{
	uint64_t now_ns = clock_now_ns(CLOCK_MONOTONIC), next_ns = UINT64_MAX;
	size_t kept = 0;
	vector_for_each(question, &inspector->pending) {
		if (question->kind == ASK_WHERE_ASLEEP) {
			answer_where_asleep(inspector, question->id);
		} else if (question->due_ns > now_ns || !answer_arguments(inspector, question)) {
			next_ns = MIN(next_ns, question->due_ns);
			inspector->pending.items[kept++] = *question;
		}
	}
	inspector->pending.count = kept;
	return kept ? next_ns : 0;
}

/* Waits for new questions, or until `due_ns` unless that is 0. Returns false at the end. */
static bool take_questions(struct inspector *inspector, uint64_t due_ns)
{
	struct timespec due = { (time_t)(due_ns / NS_PER_SECOND), (long)(due_ns % NS_PER_SECOND) };
	pthread_mutex_lock(&inspector->lock);
	for (int timed_out = 0; !inspector->asked.count && !inspector->stopping && !timed_out;)
		timed_out =
			due_ns ? pthread_cond_timedwait(&inspector->changed, &inspector->lock, &due)
			       : pthread_cond_wait(&inspector->changed, &inspector->lock);
	/* Without memory for a question, its wait or process is shown as unknown. */
	vector_for_each(question, &inspector->asked) {
		if (!vector_push(&inspector->pending, *question))
			break;
	}
	inspector->asked.count = 0;
	bool goes_on = !inspector->stopping;
	pthread_mutex_unlock(&inspector->lock);
	return goes_on;
}

static void *run_inspector(void *argument)
{
	struct inspector *inspector = argument;
	setpriority(PRIO_PROCESS, gettid(), DRAIN_NICENESS);
	for (uint64_t due_ns = 0; take_questions(inspector, due_ns);)
		due_ns = answer_questions(inspector);
	return NULL;
}

struct error *inspector_create(struct queue *queue, size_t budget, struct python_sleepers *python,
			       struct inspector **ret)
{
	struct inspector *inspector = malloc(sizeof(*inspector));
	TRY_ALLOC(inspector);
	*inspector = (struct inspector){ queue, budget, python, .lock = PTHREAD_MUTEX_INITIALIZER };
	pthread_condattr_t attributes;
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&inspector->changed, &attributes);
	pthread_condattr_destroy(&attributes);
	int errnum = pthread_create(&inspector->thread, NULL, run_inspector, inspector);
	if (errnum) {
		inspector_destroy(inspector);
		return error_new("cannot start the thread that reads /proc: %s", strerror(errnum));
	}
	inspector->started = true;
	*ret = inspector;
	return NULL;
}

void inspector_destroy(struct inspector *inspector)
{
	if (!inspector)
		return;
	pthread_mutex_lock(&inspector->lock);
	inspector->stopping = true;
	pthread_cond_signal(&inspector->changed);
	pthread_mutex_unlock(&inspector->lock);
	if (inspector->started)
		pthread_join(inspector->thread, NULL);
	pthread_cond_destroy(&inspector->changed);
	vector_deinit(&inspector->asked);
	vector_deinit(&inspector->pending);
	buffer_deinit(&inspector->answer);
	free(inspector);
}

void inspector_ask(struct inspector *inspector, struct question question)
{
	pthread_mutex_lock(&inspector->lock);
	bool is_taken =
		inspector->asked.count < MAX_QUESTIONS && vector_push(&inspector->asked, question);
	pthread_mutex_unlock(&inspector->lock);
	if (is_taken)
		pthread_cond_signal(&inspector->changed);
}

uint64_t inspector_refusals(struct inspector *inspector)
{
	pthread_mutex_lock(&inspector->lock);
	uint64_t refusals = inspector->refusals;
	pthread_mutex_unlock(&inspector->lock);
	return refusals;
}
