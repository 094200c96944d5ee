#include "tests/system/security/keys.h"

static const char *failure_of_registration(const struct rig *names, const char *authority)
{
    struct rig *rig = rig_started(
        scratch_path("namesrvAddr=127.0.0.1:%u\nuseTLS=true\ntls.client.trustCertPath=%s/%s.pem",
                     names->launch.name_server.port, names->folder, authority));
    AWAIT(strstr((const char *)rig_status(rig).data, "\"failing\""));
    return text_of(json_find_raw(rig_status(rig), "nameServers"));
}

/* An embedded name server takes no other broker, but its refusal shows that the request arrived. */
Test(tls, is_used_for_registration_and_the_name_server_is_checked)
{
    struct rig *names = rig_new("");
    make_certificate(names, "ca", NULL);
    make_certificate(names, "other-ca", NULL);
    make_certificate(names, "names", "ca");
    rig_configure(names,
                  scratch_path("tls.server.mode=enforcing\ntls.server.certPath=%s/names.pem\n"
                               "tls.server.keyPath=%s/names.key",
                               names->folder, names->folder));
    rig_start(names);
    ASSERT_CONTAINS(failure_of_registration(names, "ca"), "answered with code");
    ASSERT_CONTAINS(failure_of_registration(names, "other-ca"), "certificate");
}
