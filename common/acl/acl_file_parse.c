#include <yaml.h>

#include "common/acl/acl_file.h"

enum {
    MERGES_MAX = 32,     /* For one mapping, which may be made to merge itself. */
    NESTING_MAX = 32,    /* libyaml takes quadratic time over deep nesting. */
    ITEMS_MAX = 1000000, /* Aliases multiply what is written. */
    WARNINGS_MAX = 8 * KIB,
};

struct parse {
    yaml_document_t document;
    struct acl_file *file;
    size_t items;
    struct error *err;
};

struct entry {
    const yaml_node_t *key;
    const yaml_node_t *value;
    bool is_own;
    bool is_known;
};

/* A mapping's pairs from last to first, then those merged into it by `<<`: the order in which
 * they win. */
struct mapping {
    VECTOR(struct entry) entries;
    size_t merges;
};

static void mapping_free(struct mapping *mapping)
{
    VECTOR_FREE(&mapping->entries);
}

#define AUTO_MAPPING __attribute__((cleanup(mapping_free)))

static const yaml_node_t *node_at(struct parse *parse, int index)
{
    return yaml_document_get_node(&parse->document, index);
}

static struct slice text_of(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE
               ? slice_of(node->data.scalar.value, node->data.scalar.length)
               : SLICE("");
}

static bool is_null(const yaml_node_t *node)
{
    return !node ||
           (node->type == YAML_SCALAR_NODE && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
            (text_of(node).size == 0 || slice_is(text_of(node), "~") ||
             slice_is_ignoring_case(text_of(node), "null")));
}

/* Anything but a list counts as a list of one. */
static size_t item_count(const yaml_node_t *node)
{
    if (is_null(node))
        return 0;
    return node->type == YAML_SEQUENCE_NODE
               ? (size_t)(node->data.sequence.items.top - node->data.sequence.items.start)
               : 1;
}

static const yaml_node_t *item_at(struct parse *parse, const yaml_node_t *node, size_t i)
{
    return node->type == YAML_SEQUENCE_NODE ? node_at(parse, node->data.sequence.items.start[i])
                                            : node;
}

static bool blame(struct parse *parse, const yaml_node_t *node, const char *field)
{
    return error_wrap(parse->err, "%s:%zu: %s", parse->file->path, node->start_mark.line + 1,
                      field);
}

static bool reject(struct parse *parse, const yaml_node_t *node, const char *field, const char *why)
{
    error_set(parse->err, ERROR_INVALID, "%s", why);
    return blame(parse, node, field);
}

static void warn(struct parse *parse, const yaml_node_t *node, const char *what, const char *effect)
{
    if (parse->file->warnings.size < WARNINGS_MAX)
        buffer_printf(&parse->file->warnings, "%s:%zu: %s; %s\n", parse->file->path,
                      node->start_mark.line + 1, what, effect);
}

static bool count_item(struct parse *parse, const yaml_node_t *node, const char *field)
{
    parse->items += 1 + text_of(node).size / 64;
    return parse->items <= ITEMS_MAX || reject(parse, node, field, "the file has too many entries");
}

/* NOLINTNEXTLINE(misc-no-recursion): MERGES_MAX bounds it. */
static bool gather(struct parse *parse, const yaml_node_t *node, const char *field,
                   struct mapping *out)
{
    if (node->type != YAML_MAPPING_NODE)
        return reject(parse, node, field,
                      "expected `key: value` lines, with a space after the colon");
    if (out->merges++ == MERGES_MAX)
        return reject(parse, node, field, "too many merges with <<");
    const yaml_node_t *merged = NULL;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.top;
         pair > node->data.mapping.pairs.start;) {
        pair--;
        struct entry entry = {node_at(parse, pair->key), node_at(parse, pair->value),
                              out->merges == 1, false};
        if (!count_item(parse, entry.key, field))
            return false;
        if (slice_is(text_of(entry.key), "<<") && !merged)
            merged = entry.value;
        else
            VECTOR_PUSH(&out->entries, entry);
    }
    for (size_t i = 0; i < item_count(merged); i++)
        if (!gather(parse, item_at(parse, merged, i), field, out))
            return false;
    return true;
}

/* NULL if the key is absent. */
static const yaml_node_t *take(struct parse *parse, struct mapping *mapping, const char *name)
{
    const yaml_node_t *value = NULL;
    VECTOR_EACH(entry, &mapping->entries) {
        if (!slice_is(text_of(entry->key), name))
            continue;
        if (value && entry->is_own)
            warn(parse, entry->key, "this key comes again below", "only the last counts");
        value = value ? value : entry->value;
        entry->is_known = true;
    }
    return value;
}

static void warn_of_unknown(struct parse *parse, const struct mapping *mapping)
{
    VECTOR_EACH(entry, &mapping->entries)
        if (!entry->is_known)
            warn(parse, entry->key, "unknown key",
                 "it is ignored, so check its spelling and indent");
}

static bool check_scalar(struct parse *parse, const yaml_node_t *node, const char *field)
{
    return count_item(parse, node, field) &&
           (node->type == YAML_SCALAR_NODE ||
            reject(parse, node, field, "expected plain text; put it in quotes if it is"));
}

static bool read_field(struct parse *parse, const yaml_node_t *node,
                       const struct account_field *field, struct account *account)
{
    if (!is_null(node) && !field->clear && !check_scalar(parse, node, field->name))
        return false;
    for (size_t i = 0; i < item_count(node); i++) {
        const yaml_node_t *item = item_at(parse, node, i);
        if (!check_scalar(parse, item, field->name))
            return false;
        if (is_null(item) || field->set(account, text_of(item), parse->err))
            continue;
        if (parse->err->code != ERROR_UNSUPPORTED)
            return blame(parse, item, field->name);
        warn(parse, item, parse->err->message, "this counts as DENY");
    }
    return true;
}

static bool read_account(struct parse *parse, const yaml_node_t *node)
{
    AUTO_MAPPING struct mapping mapping = {0};
    if (!gather(parse, node, "accounts", &mapping))
        return false;
    struct account *account = NEW(struct account);
    VECTOR_PUSH(&parse->file->accounts, account);
    for (const struct account_field *field = ACCOUNT_FIELDS; field->name; field++)
        if (!read_field(parse, take(parse, &mapping, field->name), field, account))
            return false;
    warn_of_unknown(parse, &mapping);
    return account_check(account, parse->err) || blame(parse, node, "accounts");
}

static bool read_white_list(struct parse *parse, const yaml_node_t *node, const char *field)
{
    for (size_t i = 0; i < item_count(node); i++) {
        const yaml_node_t *item = item_at(parse, node, i);
        if (!check_scalar(parse, item, field))
            return false;
        if (!is_null(item) && !white_list_add(&parse->file->white_list, text_of(item), parse->err))
            return blame(parse, item, field);
    }
    return true;
}

static int64_t take_number(struct parse *parse, struct mapping *mapping, const char *name)
{
    const yaml_node_t *node = take(parse, mapping, name);
    return node ? slice_to_i64_or(text_of(node), 0) : 0;
}

static bool read_version(struct parse *parse, const yaml_node_t *node)
{
    AUTO_MAPPING struct mapping mapping = {0};
    if (item_count(node) > 0 && !gather(parse, item_at(parse, node, 0), "dataVersion", &mapping))
        return false;
    parse->file->version_counter = take_number(parse, &mapping, "counter");
    parse->file->version_ms = take_number(parse, &mapping, "timestamp");
    return true;
}

static bool read_root(struct parse *parse)
{
    const char *white = "globalWhiteRemoteAddresses";
    const yaml_node_t *root = yaml_document_get_root_node(&parse->document);
    AUTO_MAPPING struct mapping mapping = {0};
    if (!is_null(root) && !gather(parse, root, "the top level", &mapping))
        return false;
    const yaml_node_t *accounts = take(parse, &mapping, "accounts");
    for (size_t i = 0; i < item_count(accounts); i++)
        if (!is_null(item_at(parse, accounts, i)) &&
            !read_account(parse, item_at(parse, accounts, i)))
            return false;
    if (!read_white_list(parse, take(parse, &mapping, white), white) ||
        !read_version(parse, take(parse, &mapping, "dataVersion")))
        return false;
    warn_of_unknown(parse, &mapping);
    return true;
}

#define AUTO_PARSER __attribute__((cleanup(yaml_parser_delete)))

static void start_parser(yaml_parser_t *parser, struct slice yaml)
{
    if (!yaml_parser_initialize(parser))
        abort();
    yaml_parser_set_input_string(parser, yaml.size > 0 ? yaml.data : SLICE("").data, yaml.size);
}

static bool syntax_error(const yaml_parser_t *parser, const char *path, struct error *err)
{
    const char *problem = parser->problem ? parser->problem : "out of memory";
    if (parser->error == YAML_READER_ERROR) {
        error_set(err, ERROR_MALFORMED, "%s: byte %zu: %s", path, parser->problem_offset, problem);
        return error_remedy(err, "Save the file as UTF-8.");
    }
    error_set(err, ERROR_MALFORMED, "%s:%zu: not YAML at column %zu: %s", path,
              parser->problem_mark.line + 1, parser->problem_mark.column + 1, problem);
    return error_remedy(err, "Use plain spaces, not tabs or no-break ones. Put quotes around a "
                             "value that begins with a symbol such as * or holds \": \".");
}

/* A first pass, which builds nothing. */
static bool check_shape(const char *path, struct slice yaml, struct error *err)
{
    AUTO_PARSER yaml_parser_t parser;
    start_parser(&parser, yaml);
    size_t depth = 0;
    bool is_past_first = false;
    for (yaml_event_t event; yaml_parser_parse(&parser, &event);) {
        yaml_event_type_t type = event.type;
        size_t line = event.start_mark.line + 1;
        yaml_event_delete(&event);
        if (type == YAML_STREAM_END_EVENT)
            return true;
        is_past_first |= type == YAML_DOCUMENT_END_EVENT;
        depth += type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;
        depth -= type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
        if (depth > NESTING_MAX)
            return error_set(err, ERROR_MALFORMED, "%s:%zu: nested too deeply", path, line);
        if (depth > 0 && is_past_first)
            return error_set(err, ERROR_MALFORMED, "%s:%zu: a second document follows `---`", path,
                             line);
    }
    return syntax_error(&parser, path, err);
}

bool acl_file_parse(struct acl_file *out, const char *path, struct slice yaml, struct error *err)
{
    *out = (struct acl_file){.path = text_copy(path)};
    struct parse parse = {.file = out, .err = err};
    AUTO_PARSER yaml_parser_t parser;
    start_parser(&parser, yaml);
    if (!check_shape(path, yaml, err))
        return false;
    if (!yaml_parser_load(&parser, &parse.document))
        return syntax_error(&parser, path, err);
    bool ok = read_root(&parse);
    yaml_document_delete(&parse.document);
    return ok;
}

void acl_file_free(struct acl_file *file)
{
    VECTOR_EACH(account, &file->accounts)
        account_free(*account);
    VECTOR_FREE(&file->accounts);
    white_list_free(&file->white_list);
    buffer_free(&file->warnings);
    free(TAKE(file->path));
}
