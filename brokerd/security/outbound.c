#include "brokerd/security/outbound.h"

void security_prepare_client(struct broker *broker, struct client *client)
{
    client->tls = broker->settings->use_tls ? &broker->security.client_tls : NULL;
}
