#include "brokerd/security/security.h"

bool security_start(struct security *security, const struct settings *settings, struct error *err)
{
    security->client_tls = (struct tls_context){
        .cert_path = settings->tls_client_cert_path,
        .key_path = settings->tls_client_key_path,
        .trust_path = settings->tls_client_trust_cert_path,
        .check = settings->tls_client_trust_cert_path[0] ? TLS_CHECK_ISSUER : TLS_CHECK_NOTHING};
    return !settings->use_tls || tls_context_load(&security->client_tls, err);
}

void security_stop(struct security *security)
{
    tls_context_free(&security->client_tls);
}
