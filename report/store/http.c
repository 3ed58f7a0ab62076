#include "report/store/http.h"

#include <ctype.h>

#include "config.h"

void http_put_encoded(struct buffer *out, const char *text)
{
	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if (isascii(*c) && isalnum(*c))
			buffer_put_u8(out, *c);
		else
			buffer_printf(out, "%%%02X", *c);
	}
}

#if HAVE_CURL

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#include "common/base/file.h"
#include "common/base/library.h"
#include "common/base/text.h"

#define CONNECT_PATIENCE_SECONDS 10L
#define PASSWORD_FILE_LIMIT (4 * KIB)

#define FOR_EACH_CURL_CALL(DO) \
	DO(easy_init)          \
	DO(easy_cleanup)       \
	DO(easy_setopt)        \
	DO(easy_perform)       \
	DO(easy_getinfo)       \
	DO(easy_strerror)      \
	DO(mime_init)          \
	DO(mime_free)          \
	DO(mime_addpart)       \
	DO(mime_name)          \
	DO(mime_filename)      \
	DO(mime_data)

struct http {
#define DECLARE(call) typeof(curl_##call) *call; // NOLINT(bugprone-macro-parentheses)
	FOR_EACH_CURL_CALL(DECLARE)
	CURL *handle;
	struct store_url url;
	char failure[CURL_ERROR_SIZE];
};

/* Whether an option could be set. Only a lack of memory fails the ones that are used here. */
#define SET(http, option, value) \
	((http)->easy_setopt((http)->handle, CURLOPT_##option, (value)) == CURLE_OK)

static struct error *load_library(struct http *http)
{
#define FUNCTION(call) { "curl_" #call, &http->call },
	return error_wrap(LIBRARY_LOAD("libcurl.so.4", "libcurl4", FOR_EACH_CURL_CALL(FUNCTION)),
			  "a store needs libcurl");
}

/* A file's password is its first line. */
static struct error *set_password(struct http *http)
{
	const char *password = getenv(STORE_PASSWORD_VARIABLE) ?: "";
	const char *path = getenv(STORE_PASSWORD_FILE_VARIABLE) ?: "";
	AUTO_BUFFER struct buffer text = { 0 };
	if (!*password && *path) {
		TRY(error_wrap(file_read(path, PASSWORD_FILE_LIMIT, &text),
			       STORE_PASSWORD_FILE_VARIABLE));
		text.size = strcspn(buffer_text(&text), "\r\n");
		password = buffer_text(&text);
		if (text_starts_with(password, BYTE_ORDER_MARK))
			password += strlen(BYTE_ORDER_MARK);
		TRY(buffer_check(&text));
	}
	if (*password || *http->url.user)
		TRY_ALLOC(SET(http, USERNAME, *http->url.user ? http->url.user : "default") &&
			  SET(http, PASSWORD, password));
	return NULL;
}

static size_t take_reply(char *data, size_t size, size_t count, void *context)
{
	struct buffer *reply = context;
	buffer_put(reply, data, size * count);
	return reply->failed ? 0 : size * count;
}

static bool is_loopback(const char *host)
{
	return strcmp(host, "localhost") == 0 || strcmp(host, "127.0.0.1") == 0 ||
	       strcmp(host, "[::1]") == 0;
}

static struct error *set_up(struct http *http)
{
	TRY(load_library(http));
	TRY_ALLOC(http->handle = http->easy_init());
	/* libcurl verifies the certificate and its name by default, and follows no redirection. */
	const char *authorities = getenv("SSL_CERT_FILE") ?: getenv("CURL_CA_BUNDLE");
	TRY_ALLOC(SET(http, ERRORBUFFER, http->failure) && SET(http, WRITEFUNCTION, take_reply) &&
		  SET(http, CONNECTTIMEOUT, CONNECT_PATIENCE_SECONDS) &&
		  SET(http, TCP_KEEPALIVE, 1L) && SET(http, LOW_SPEED_LIMIT, 1L) &&
		  SET(http, USERAGENT, "pmrec/" PMREC_VERSION) &&
		  (!authorities || !*authorities || SET(http, CAINFO, authorities)) &&
		  (!is_loopback(http->url.host) || SET(http, PROXY, "")));
	return set_password(http);
}

struct error *http_create(const struct store_url *url, struct http **ret)
{
	struct http *http = calloc(1, sizeof(*http));
	TRY_ALLOC(http);
	http->url = *url;
	struct error *err = set_up(http);
	if (err)
		http_destroy(http);
	else
		*ret = http;
	return err;
}

void http_destroy(struct http *http)
{
	if (http && http->handle)
		http->easy_cleanup(http->handle);
	free(http);
}

static bool set_body(struct http *http, const struct http_request *request, curl_mime **ret_form)
{
	const char *data = request->body.size ? (const char *)request->body.data : "";
	if (!request->file_name)
		return SET(http, POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size) &&
		       SET(http, POSTFIELDS, data);
	*ret_form = http->mime_init(http->handle);
	curl_mimepart *part = *ret_form ? http->mime_addpart(*ret_form) : NULL;
	return part && http->mime_name(part, request->file_name) == CURLE_OK &&
	       http->mime_filename(part, request->file_name) == CURLE_OK &&
	       http->mime_data(part, data, request->body.size) == CURLE_OK &&
	       SET(http, MIMEPOST, *ret_form);
}

static struct error *explain(const struct http *http, CURLcode code)
{
	if (code == CURLE_OUT_OF_MEMORY)
		return error_no_memory();
	struct error *err =
		error_new("%s", *http->failure ? http->failure : http->easy_strerror(code));
	switch (code) {
	case CURLE_PEER_FAILED_VERIFICATION:
		return error_advise(err, "the certificate must be for that very name; if its "
					 "authority is your own, name its file in SSL_CERT_FILE");
	case CURLE_SSL_CONNECT_ERROR:
		return error_advise(err, "clickhouses:// needs the server's https_port");
	case CURLE_COULDNT_CONNECT:
		return error_advise(err, "is ClickHouse running, and is that its HTTP port?");
	default:
		return err;
	}
}

struct error *http_post(struct http *http, const struct http_request *request, long *ret_status,
			struct buffer *reply)
{
	AUTO_BUFFER struct buffer address = { 0 };
	buffer_printf(&address, "%s://%s:%u/?%s", http->url.uses_tls ? "https" : "http",
		      http->url.host, http->url.port, request->parameters);
	TRY(buffer_check(&address));
	buffer_clear(reply);
	*http->failure = '\0';
	curl_mime *form = NULL;
	bool is_ready = SET(http, URL, buffer_text(&address)) && SET(http, WRITEDATA, reply) &&
			SET(http, LOW_SPEED_TIME, request->patience_seconds) &&
			set_body(http, request, &form);
	CURLcode code = is_ready ? http->easy_perform(http->handle) : CURLE_OUT_OF_MEMORY;
	http->easy_setopt(http->handle, CURLOPT_MIMEPOST, NULL);
	http->mime_free(form);
	TRY(buffer_check(reply));
	code = code ?: http->easy_getinfo(http->handle, CURLINFO_RESPONSE_CODE, ret_status);
	return code ? explain(http, code) : NULL;
}

#else

static struct error *unavailable(void)
{
	return error_new("this pmrec was built without libcurl, which a store needs\n"
			 "install the package libcurl4-openssl-dev, and build it again");
}

struct error *http_create(UNUSED const struct store_url *url, UNUSED struct http **ret)
{
	return unavailable();
}

void http_destroy(UNUSED struct http *http)
{
}

struct error *http_post(UNUSED struct http *http, UNUSED const struct http_request *request,
			UNUSED long *ret_status, UNUSED struct buffer *reply)
{
	return unavailable();
}

#endif
