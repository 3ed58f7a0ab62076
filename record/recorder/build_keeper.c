#include "record/recorder/build_keeper.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>

#include "common/base/text.h"
#include "common/binary/elf/build_cache.h"

/* Each holds a descriptor. More at once are passed over. */
#define MAX_WAITING 64
#define LOWEST_PRIORITY 19

struct waiting_build {
	int fd;
	struct identity identity;
};

struct build_keeper {
	uint64_t limit;
	pthread_t thread;
	bool started;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct waiting_build waiting[MAX_WAITING];
	size_t count;
	bool stopping;
};

struct error *build_keeper_create(struct build_keeper **ret)
{
	uint64_t limit;
	TRY(build_cache_limit(&limit));
	*ret = NULL;
	if (!limit)
		return NULL;
	TRY_ALLOC(*ret = malloc(sizeof(**ret)));
	**ret = (struct build_keeper){ .limit = limit,
				       .lock = PTHREAD_MUTEX_INITIALIZER,
				       .changed = PTHREAD_COND_INITIALIZER };
	return NULL;
}

static bool take_build(struct build_keeper *keeper, bool waits, struct waiting_build *ret)
{
	pthread_mutex_lock(&keeper->lock);
	while (waits && !keeper->count && !keeper->stopping)
		pthread_cond_wait(&keeper->changed, &keeper->lock);
	bool taken = keeper->count && !(waits && keeper->stopping);
	if (taken)
		*ret = keeper->waiting[--keeper->count];
	pthread_mutex_unlock(&keeper->lock);
	return taken;
}

static void store_builds(struct build_keeper *keeper, bool waits)
{
	for (struct waiting_build build; take_build(keeper, waits, &build); close(build.fd))
		error_discard(build_cache_store(build.fd, &build.identity, keeper->limit));
}

static void *store_in_background(void *keeper)
{
	/* On Linux this is the priority of the calling thread alone. */
	setpriority(PRIO_PROCESS, 0, LOWEST_PRIORITY);
	store_builds(keeper, true);
	return NULL;
}

void build_keeper_destroy(struct build_keeper *keeper)
{
	if (!keeper)
		return;
	pthread_mutex_lock(&keeper->lock);
	keeper->stopping = true;
	pthread_cond_signal(&keeper->changed);
	pthread_mutex_unlock(&keeper->lock);
	/* The program has ended, so what is left need not wait for an idle CPU. */
	store_builds(keeper, false);
	if (keeper->started)
		pthread_join(keeper->thread, NULL);
	free(keeper);
}

static bool is_system_file(const char *path)
{
	return (text_starts_with(path, "/usr/") && !text_starts_with(path, "/usr/local/")) ||
	       text_starts_with(path, "/lib") || text_starts_with(path, "/bin/") ||
	       text_starts_with(path, "/sbin/");
}

void build_keeper_offer(void *context, const struct binary *binary)
{
	struct build_keeper *keeper = context;
	if (binary->fd < 0 || is_system_file(binary->path) || binary_has_changed(binary))
		return;
	pthread_mutex_lock(&keeper->lock);
	int fd = keeper->count < MAX_WAITING ? fcntl(binary->fd, F_DUPFD_CLOEXEC, 0) : -1;
	if (fd >= 0)
		keeper->waiting[keeper->count++] = (struct waiting_build){ fd, binary->identity };
	if (!keeper->started)
		keeper->started =
			pthread_create(&keeper->thread, NULL, store_in_background, keeper) == 0;
	pthread_cond_signal(&keeper->changed);
	pthread_mutex_unlock(&keeper->lock);
}
