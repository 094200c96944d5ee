#include "common/error/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void append_text(struct error *err, const char *text)
{
    strncat(err->message, text, sizeof err->message - strlen(err->message) - 1);
}

static void append_system_error(struct error *err)
{
    char text[128];
    append_text(err, ": ");
    append_text(err, strerror_r(err->system_errno, text, sizeof text));
    if (err->system_errno == EACCES || err->system_errno == EPERM || err->system_errno == EROFS) {
        snprintf(text, sizeof text, " (uid %u)", geteuid());
        append_text(err, text);
    }
}

void error_record(struct error *err, enum error_code code, int system_errno, const char *format,
                  ...)
{
    err->code = code;
    err->system_errno = system_errno;
    err->remedy[0] = '\0';

    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    if (system_errno != 0)
        append_system_error(err);
}

void error_record_context(struct error *err, const char *format, ...)
{
    char cause[sizeof err->message];
    memcpy(cause, err->message, sizeof cause);

    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    append_text(err, ": ");
    append_text(err, cause);
}

void error_record_remedy(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->remedy, sizeof err->remedy, format, arguments);
    va_end(arguments);
}
