/* Spins in OpenSSL's SHA-512, whose vector code keeps its frame address below the stack pointer. */
#include <openssl/evp.h>

#include "tests/workloads/spin.h"

int main(void)
{
	static unsigned char data[1 << 16], digest[EVP_MAX_MD_SIZE];
	for (uint64_t end_us = thread_time_us() + 150000; thread_time_us() < end_us;)
		EVP_Digest(data, sizeof(data), digest, NULL, EVP_sha512(), NULL);
	return 0;
}
