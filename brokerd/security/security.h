/* security: brokerd's certificates and accounts. Threads: any. */
#pragma once

#include "common/config/settings.h"
#include "common/security/tls_context.h"

struct security {
    struct tls_context client_tls;
};

MUST_USE bool security_start(struct security *security, const struct settings *settings,
                             struct error *err);
void security_stop(struct security *security);
