#include "record/recorder/output_name.h"

#include <ctype.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "common/base/buffer.h"
#include "common/base/clock.h"

#define STAMPS_PER_SECOND 100

static void put_time(struct buffer *out, time_t seconds)
{
	struct tm local = { 0 };
	char text[32] = "";
	localtime_r(&seconds, &local);
	strftime(text, sizeof(text), "%Y%m%d%H%M%S", &local);
	buffer_put_text(out, text);
}

/* What is put into a name must not lead to another folder. */
static void put_part(struct buffer *out, const char *text)
{
	for (; *text; text++)
		buffer_put_u8(out, *text == '/' ? '_' : *text);
}

static const char *mpi_rank(void)
{
	static const char *const variables[] = {
		"OMPI_COMM_WORLD_RANK", "PMIX_RANK",   "PMI_RANK",
		"MV2_COMM_WORLD_RANK",	"PALS_RANKID", "SLURM_PROCID"
	};
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *rank = getenv(variables[i]);
		if (rank && *rank)
			return rank;
	}
	return "0";
}

/* Moves `letter` from the q to the closing brace. */
static struct error *put_variable(struct buffer *out, const char **letter)
{
	const char *end = strchr(*letter, '}');
	if ((*letter)[1] != '{' || !end)
		return error_usage("-o: write %%q as %%q{VARIABLE}");
	AUTO_FREE char *name = strndup(*letter + 2, end - *letter - 2);
	TRY_ALLOC(name);
	const char *value = getenv(name);
	if (!value)
		return error_usage("-o: the variable %s is not set", name);
	put_part(out, value);
	*letter = end;
	return NULL;
}

static struct error *put_expansion(struct buffer *out, const char **letter)
{
	struct utsname system = { 0 };
	switch (**letter) {
	case '%':
		buffer_put_u8(out, '%');
		return NULL;
	case 'h':
		uname(&system);
		put_part(out, system.nodename);
		return NULL;
	case 'p':
		buffer_printf(out, "%d", getpid());
		return NULL;
	case 't':
		put_time(out, time(NULL));
		return NULL;
	case 'r':
		put_part(out, mpi_rank());
		return NULL;
	case 'q':
		return put_variable(out, letter);
	default:
		return error_usage("-o: unknown expansion %%%c\nthere are %%h (host), %%p (pid), "
				   "%%t (time), %%r (MPI rank), %%q{VARIABLE} and %%%%",
				   **letter);
	}
}

struct error *output_name_expand(const char *pattern, char **ret)
{
	AUTO_BUFFER struct buffer name = { 0 };
	for (const char *letter = pattern; *letter; letter++) {
		if (*letter == '%' && (letter[1] == '%' || isalpha((unsigned char)letter[1]))) {
			letter++;
			TRY(put_expansion(&name, &letter));
		} else {
			buffer_put_u8(&name, *letter);
		}
	}
	TRY_ALLOC(*ret = buffer_take_text(&name));
	return NULL;
}

struct error *output_name_stamp(const char *path, uint64_t *last_stamp, char **ret)
{
	uint64_t now = clock_now_ns(CLOCK_REALTIME) / (NS_PER_SECOND / STAMPS_PER_SECOND);
	AUTO_BUFFER struct buffer name = { 0 };
	struct stat status;
	do {
		*last_stamp = MAX(now, *last_stamp + 1);
		buffer_clear(&name);
		buffer_printf(&name, "%s.", path);
		put_time(&name, (time_t)(*last_stamp / STAMPS_PER_SECOND));
		buffer_printf(&name, "%02d", (int)(*last_stamp % STAMPS_PER_SECOND));
	} while (lstat(buffer_text(&name), &status) == 0);
	TRY_ALLOC(*ret = buffer_take_text(&name));
	return NULL;
}
