/* handlers: one for each row of routes.c. */
#pragma once

#include "brokerd/request/errand.h"

void run_update_account(struct errand *errand);
void run_delete_account(struct errand *errand);
void run_update_white_list(struct errand *errand);
void run_get_acl_versions(struct errand *errand);
