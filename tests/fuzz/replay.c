/*
 * Runs the fuzz targets without libFuzzer, on their seeds and on a fixed series of mutations.
 *
 *	replay                  tests every target, and prints TAP
 *	replay --seeds FOLDER   writes each target's seeds into FOLDER/TARGET/
 */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/base/file.h"
#include "tests/fuzz/target.h"

#define MUTATIONS_PER_TARGET 400
#define SECONDS_BEFORE_A_HANG 200

/* xorshift64, for the same series with every C library. */
static uint64_t random_below(uint64_t *state, uint64_t limit)
{
	*state ^= *state << 13;
	*state ^= *state >> 7;
	*state ^= *state << 17;
	return *state % limit;
}

static void mutate(struct buffer *input, uint64_t *state)
{
	if (!input->size)
		return;
	size_t place = random_below(state, input->size);
	size_t length = 1 + random_below(state, MIN(8, input->size - place));
	size_t other_place = random_below(state, input->size - length + 1);
	switch (random_below(state, 8)) {
	case 0:
		input->size = place;
		break;
	case 1:
		memmove(input->data + place, input->data + place + length,
			input->size - place - length);
		input->size -= length;
		break;
	case 2:
		memmove(input->data + place, input->data + other_place, length);
		break;
	case 3:
		memset(input->data + place, 0xff, length);
		break;
	case 4:
		memset(input->data + place, 0, length);
		break;
	default:
		input->data[place] ^= BIT(random_below(state, 8));
	}
}

static void run_on_copy(const struct fuzz_target *target, struct span input)
{
	AUTO_FREE struct span copy = copy_exactly(input);
	target->run(copy);
}

static void replay(const struct fuzz_target *target)
{
	AUTO(seeds_deinit) seed_vector seeds = { 0 };
	target->make_seeds(&seeds);
	REQUIRE(seeds.count);
	run_on_copy(target, span_of("", 0));
	vector_for_each(seed, &seeds)
		run_on_copy(target, buffer_span(seed));
	uint64_t state = 0x9e3779b97f4a7c15;
	for (size_t i = 0; i < MUTATIONS_PER_TARGET; i++) {
		AUTO_BUFFER struct buffer input = { 0 };
		buffer_put_span(&input, buffer_span(&seeds.items[i % seeds.count]));
		for (uint64_t left = 1 + random_below(&state, 4); left; left--)
			mutate(&input, &state);
		run_on_copy(target, buffer_span(&input));
	}
}

/* In a process of its own, so that a crash, a leak or a hang is laid at the right door. */
static bool survives_replay(const struct fuzz_target *target)
{
	fflush(stdout);
	pid_t child = fork();
	if (child == 0) {
		alarm(SECONDS_BEFORE_A_HANG);
		replay(target);
		exit(0);
	}
	int status;
	return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static struct error *write_seeds(const struct fuzz_target *target, const char *folder)
{
	AUTO(seeds_deinit) seed_vector seeds = { 0 };
	target->make_seeds(&seeds);
	AUTO_BUFFER struct buffer path = { 0 };
	buffer_printf(&path, "%s/%s", folder, target->name);
	mkdir(buffer_text(&path), 0777);
	for (size_t i = 0, stem = path.size; i < seeds.count; i++, path.size = stem) {
		buffer_printf(&path, "/seed-%zu", i);
		AUTO_CLOSE int fd = creat(buffer_text(&path), 0666);
		if (fd < 0)
			return error_from_errno("cannot create %s", buffer_text(&path));
		TRY(file_write(fd, buffer_text(&path), buffer_span(&seeds.items[i])));
	}
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc == 3 && strcmp(argv[1], "--seeds") == 0) {
		for (size_t i = 0; fuzz_targets[i]; i++)
			REQUIRE_OK(write_seeds(fuzz_targets[i], argv[2]));
		return 0;
	}
	size_t count = 0, failures = 0;
	for (; fuzz_targets[count]; count++) {
		bool survived = survives_replay(fuzz_targets[count]);
		failures += !survived;
		printf("%sok %zu - %s\n", survived ? "" : "not ", count + 1,
		       fuzz_targets[count]->name);
	}
	printf("1..%zu\n", count);
	return failures != 0;
}
