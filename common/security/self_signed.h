/* self_signed: a certificate for a server that was given none. It hides traffic from those who
 * only listen, and proves nothing. Its key never leaves memory. */
#pragma once

#include <openssl/types.h>

#include "common/error/error.h"

/* On failure, see tls_take_failure. */
MUST_USE bool self_signed_install(SSL_CTX *ctx);
