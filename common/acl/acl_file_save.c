#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/acl/acl_file.h"
#include "common/file/file.h"
#include "common/json/writer.h"

/* YAML reads JSON's strings, and takes none of them for a number. */
static void print_line(struct buffer *out, const char *start, const char *value)
{
    buffer_add_text(out, start);
    struct json_writer w = json_writer_over(out, JSON_COMPACT);
    json_write_text(&w, value);
    buffer_add_u8(out, '\n');
}

static void print_grants(struct buffer *out, const char *name, const struct grants *grants)
{
    if (grants->by_name)
        buffer_printf(out, "    %s:\n", name);
    for (const struct grant *grant = grants->by_name; grant; grant = grant->hh.next) {
        AUTO_FREE char *item = text_format("%s=%s", grant->name, rights_name(grant->rights));
        print_line(out, "      - ", item);
    }
}

static void print_account(struct buffer *out, const struct account *account)
{
    AUTO_BUFFER struct buffer addresses = {0};
    VECTOR_EACH(item, &account->white_list.items)
        buffer_printf(&addresses, "%s%s", addresses.size > 0 ? "," : "", *item);
    print_line(out, "  - accessKey: ", account->credentials.access_key);
    print_line(out, "    secretKey: ", account->credentials.secret_key);
    if (addresses.size > 0)
        print_line(out, "    whiteRemoteAddress: ", buffer_text(&addresses));
    buffer_printf(out, "    admin: %s\n    defaultTopicPerm: %s\n    defaultGroupPerm: %s\n",
                  account->is_admin ? "true" : "false", rights_name(account->topics.otherwise),
                  rights_name(account->groups.otherwise));
    print_grants(out, "topicPerms", &account->topics);
    print_grants(out, "groupPerms", &account->groups);
}

void acl_file_print(const struct acl_file *file, struct buffer *out)
{
    buffer_printf(out, "globalWhiteRemoteAddresses:%s\n",
                  file->white_list.items.count ? "" : " []");
    VECTOR_EACH(item, &file->white_list.items)
        print_line(out, "  - ", *item);
    buffer_printf(out, "accounts:%s\n", file->accounts.count ? "" : " []");
    VECTOR_EACH(account, &file->accounts)
        print_account(out, *account);
    buffer_printf(out, "dataVersion:\n  - counter: %" PRId64 "\n    timestamp: %" PRId64 "\n",
                  file->version_counter, file->version_ms);
}

static bool check_reads_back(const struct acl_file *file, struct slice text, struct error *err)
{
    AUTO_ACL_FILE struct acl_file copy = {0};
    AUTO_BUFFER struct buffer again = {0};
    if (text.size > ACL_FILE_SIZE_MAX)
        return error_set(err, ERROR_INVALID, "%s would have over %d bytes", file->path,
                         ACL_FILE_SIZE_MAX);
    if (acl_file_parse(&copy, file->path, text, err))
        acl_file_print(&copy, &again);
    return slice_equals(buffer_slice(&again), text) ||
           error_set(err, ERROR_INVALID, "a value is not printable UTF-8, so YAML cannot hold it");
}

static bool write_like(int fd, const char *path, const struct stat *old, struct slice text,
                       struct error *err)
{
    /* The group's rights must not pass to another group. */
    struct stat made;
    bool keeps_group = fchown(fd, old->st_uid, old->st_gid) == 0 ||
                       fchown(fd, (uid_t)-1, old->st_gid) == 0 ||
                       (fstat(fd, &made) == 0 && made.st_gid == old->st_gid);
    if (fchmod(fd, old->st_mode & (keeps_group ? 0666 : 0606)) != 0)
        return error_from_errno(err, errno, "chmod %s", path);
    return file_write_at(fd, path, text, 0, err) &&
           (fsync(fd) == 0 || error_from_errno(err, errno, "sync %s", path));
}

static bool sync_folder_of(const char *path, struct error *err)
{
    AUTO_FREE char *copy = text_copy(path);
    AUTO_CLOSE int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (fd >= 0 && fsync(fd) == 0) ||
           error_from_errno(err, errno, "sync the folder of %s", path);
}

static bool replace(const char *path, struct slice text, struct error *err)
{
    struct stat old;
    AUTO_FREE char *temporary = text_format("%s.saving", path);
    unlink(temporary); /* From a crash. */
    if (stat(path, &old) != 0)
        return error_from_errno(err, errno, "stat %s", path);
    AUTO_CLOSE int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0) {
        error_from_errno(err, errno, "create %s", temporary);
        return error_remedy(err, "Keep accounts that are edited by request in a folder that "
                                 "brokerd may write. Under systemd that is acl/ beside aclFile.");
    }
    if (write_like(fd, temporary, &old, text, err) &&
        (rename(temporary, path) == 0 || error_from_errno(err, errno, "replace %s", path)))
        return sync_folder_of(path, err);
    unlink(temporary);
    return false;
}

bool acl_file_save(const struct acl_file *file, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    acl_file_print(file, &text);
    AUTO_FREE char *target = realpath(file->path, NULL); /* A symbolic link stays one. */
    if (!target)
        return error_from_errno(err, errno, "find %s", file->path);
    return check_reads_back(file, buffer_slice(&text), err) &&
           replace(target, buffer_slice(&text), err);
}
