#include "common/base/shell_word.h"

void shell_put_word(struct buffer *out, const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-+=:,./@%";
	if (*word && !word[strspn(word, plain)]) {
		buffer_put_text(out, word);
		return;
	}
	buffer_put_u8(out, '\'');
	for (; *word; word++) {
		if (*word == '\'')
			buffer_put_text(out, "'\\'");
		buffer_put_u8(out, *word);
	}
	buffer_put_u8(out, '\'');
}
