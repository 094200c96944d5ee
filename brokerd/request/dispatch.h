/* dispatch: finds the handler of a frame. */
#pragma once

#include "brokerd/net/connection.h"
#include "common/remoting/frame.h"

/* PARKED_NOT once the frame has been dealt with. */
enum parking dispatch_frame(struct connection *connection, const struct frame *frame);
