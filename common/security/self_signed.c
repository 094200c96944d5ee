#include "common/security/self_signed.h"

#include <openssl/ssl.h>

#include "common/clock/clock.h"

enum {
    DAY_S = 24 * 60 * 60,
    LIFE_S = 3650 * DAY_S,
};

static bool fill_in(X509 *certificate, EVP_PKEY *key)
{
    X509_NAME *name = X509_get_subject_name(certificate);
    return X509_set_version(certificate, X509_VERSION_3) &&
           ASN1_INTEGER_set_int64(X509_get_serialNumber(certificate), clock_wall_ms()) &&
           X509_gmtime_adj(X509_getm_notBefore(certificate), -DAY_S) &&
           X509_gmtime_adj(X509_getm_notAfter(certificate), LIFE_S) &&
           X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const uint8_t *)"gantry", -1, -1,
                                      0) &&
           X509_set_issuer_name(certificate, name) && X509_set_pubkey(certificate, key) &&
           X509_sign(certificate, key, EVP_sha256());
}

bool self_signed_install(SSL_CTX *ctx)
{
    /* Under a millisecond, where an RSA key takes hundreds. */
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    bool ok = key && certificate && fill_in(certificate, key) &&
              SSL_CTX_use_cert_and_key(ctx, certificate, key, NULL, 1);
    X509_free(certificate);
    EVP_PKEY_free(key);
    return ok;
}
