#include "common/base/store_url.h"

#include <strings.h>

#include "common/base/text.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define HTTP_PORT 8123
#define HTTPS_PORT 8443
#define DEFAULT_DATABASE "pmrec"

bool is_store_url(const char *text)
{
	size_t scheme = strspn(text, LETTERS_AND_DIGITS "+");
	return scheme && text_starts_with(text + scheme, "://");
}

bool is_plain_store_name(const char *name)
{
	return *name && !name[strspn(name, LETTERS_AND_DIGITS "_-")];
}

/* Copies `length` bytes, at least one, and moves past them. */
static bool take(const char **text, size_t length, char *ret, size_t size)
{
	if (!length || length >= size)
		return false;
	memcpy(ret, *text, length);
	*text += length;
	return true;
}

static size_t host_length(const char *text)
{
	if (*text != '[')
		return strspn(text, LETTERS_AND_DIGITS "_-.");
	size_t inner = strspn(text + 1, "0123456789abcdefABCDEF:.");
	return inner && text[inner + 1] == ']' ? inner + 2 : 0;
}

static bool take_place(const char *text, struct store_url *url)
{
	if (!take(&text, host_length(text), url->host, sizeof(url->host)))
		return false;
	char digits[sizeof("65535")] = "";
	if (*text == ':') {
		text++;
		if (!take(&text, strspn(text, "0123456789"), digits, sizeof(digits)))
			return false;
		unsigned long port = strtoul(digits, NULL, 10);
		if (!port || port > UINT16_MAX)
			return false;
		url->port = port;
	}
	if (!*text || strcmp(text, "/") == 0) {
		strcpy(url->database, DEFAULT_DATABASE);
		return true;
	}
	return *text++ == '/' &&
	       take(&text, strcspn(text, "/"), url->database, sizeof(url->database)) &&
	       is_plain_store_name(url->database) && (!*text || strcmp(text, "/") == 0);
}

struct error *store_url_parse(const char *text, struct store_url *ret)
{
	static const char plain[] = "clickhouse://", secure[] = "clickhouses://";
	*ret = (struct store_url){ .uses_tls = strncasecmp(text, secure, strlen(secure)) == 0 };
	ret->port = ret->uses_tls ? HTTPS_PORT : HTTP_PORT;
	bool is_valid = ret->uses_tls || strncasecmp(text, plain, strlen(plain)) == 0;
	text += is_valid ? strlen(ret->uses_tls ? secure : plain) : 0;
	const char *at = is_valid ? strrchr(text, '@') : NULL;
	if ((at && memchr(text, ':', at - text)) || strcasestr(text, "password="))
		return error_usage("a store's URL takes no password, which others could see\n"
				   "put it in " STORE_PASSWORD_VARIABLE
				   ", or in the file that " STORE_PASSWORD_FILE_VARIABLE " names");
	if (at)
		is_valid = take(&text, at - text, ret->user, sizeof(ret->user)) && *text++;
	if (is_valid && take_place(text, ret))
		return NULL;
	return error_usage(
		"a store's URL is clickhouse://[USER@]HOST:PORT/DATABASE, or "
		"clickhouses://... for TLS\n"
		"PORT is the server's HTTP port, and DATABASE has letters, digits, _ and -");
}
