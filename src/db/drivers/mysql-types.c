#include "db/drivers/mysql-types.h"

enum {
    BINARY_CHARSET = 63,
    BYTES_PER_CHARACTER = 4, /* results arrive in utf8mb4 */
    LONGEST_VARCHAR = 16383,
    MOST_TIME_DIGITS = 6
};

static const char *name_of_plain_type(enum enum_field_types type)
{
    static const struct {
        enum enum_field_types type;
        const char *name;
    } names[] = {
        {MYSQL_TYPE_TINY, "tinyint"},    {MYSQL_TYPE_SHORT, "smallint"},
        {MYSQL_TYPE_INT24, "mediumint"}, {MYSQL_TYPE_LONG, "int"},
        {MYSQL_TYPE_LONGLONG, "bigint"}, {MYSQL_TYPE_FLOAT, "float"},
        {MYSQL_TYPE_DOUBLE, "double"},   {MYSQL_TYPE_DATE, "date"},
        {MYSQL_TYPE_NEWDATE, "date"},    {MYSQL_TYPE_YEAR, "year"},
        {MYSQL_TYPE_JSON, "json"},       {MYSQL_TYPE_GEOMETRY, "geometry"},
        {MYSQL_TYPE_NULL, "longtext"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(names); i++)
        if (names[i].type == type)
            return names[i].name;
    return NULL;
}

/* MariaDB sends its own types, such as UUID, as strings, and names them separately. */
static char *name_of_own_type(G_GNUC_UNUSED const MYSQL_FIELD *field)
{
#ifdef LIBMARIADB
    MARIADB_CONST_STRING name = {0};
    if (mariadb_field_attr(&name, field, MARIADB_FIELD_ATTR_DATA_TYPE_NAME) == 0 && name.length > 0)
        return g_strndup(name.str, name.length);
#endif
    return NULL;
}

static void describe_string(const MYSQL_FIELD *field, ReportedColumn *column)
{
    gboolean is_binary = field->charsetnr == BINARY_CHARSET;
    gint64 length = (gint64)field->length / (is_binary ? 1 : BYTES_PER_CHARACTER);
    if (length == 0 || length > LONGEST_VARCHAR) {
        column->type = g_strdup(is_binary ? "longblob" : "longtext");
        return;
    }
    gboolean is_fixed =
        field->type == MYSQL_TYPE_STRING && !(field->flags & (ENUM_FLAG | SET_FLAG));
    column->size = length;
    column->type = g_strdup_printf("%s%s(%" G_GINT64_FORMAT ")", is_fixed ? "" : "var",
                                   is_binary ? "binary" : "char", length);
}

/* A decimal's length counts its point and its sign. */
static void describe_decimal(const MYSQL_FIELD *field, ReportedColumn *column)
{
    column->scale = (int)field->decimals;
    column->size = (gint64)field->length - (field->decimals > 0) - !(field->flags & UNSIGNED_FLAG);
    column->size = CLAMP(column->size, MAX(column->scale, 1), 65);
    column->type = g_strdup_printf("decimal(%" G_GINT64_FORMAT ",%d)", column->size, column->scale);
}

static void describe_time(const MYSQL_FIELD *field, const char *name, ReportedColumn *column)
{
    column->scale = (int)MIN(field->decimals, MOST_TIME_DIGITS);
    column->type =
        column->scale > 0 ? g_strdup_printf("%s(%d)", name, column->scale) : g_strdup(name);
}

static void describe_field(const MYSQL_FIELD *field, ReportedColumn *column)
{
    const char *plain = name_of_plain_type(field->type);
    gboolean is_unsigned = IS_NUM(field->type) && field->type != MYSQL_TYPE_YEAR &&
                           field->type != MYSQL_TYPE_NULL && field->flags & UNSIGNED_FLAG;
    if (plain) {
        column->type =
            g_strconcat(plain, is_unsigned ? " unsigned" : "",
                        is_unsigned && field->flags & ZEROFILL_FLAG ? " zerofill" : "", NULL);
    } else if (field->type == MYSQL_TYPE_NEWDECIMAL || field->type == MYSQL_TYPE_DECIMAL) {
        describe_decimal(field, column);
    } else if (field->type == MYSQL_TYPE_DATETIME) {
        describe_time(field, "datetime", column);
    } else if (field->type == MYSQL_TYPE_TIMESTAMP) {
        describe_time(field, "timestamp", column);
    } else if (field->type == MYSQL_TYPE_TIME) {
        describe_time(field, "time", column);
    } else if (field->type == MYSQL_TYPE_BIT) {
        column->size = (gint64)field->length;
        column->type = g_strdup_printf("bit(%lu)", field->length);
    } else if (!(column->type = name_of_own_type(field))) {
        describe_string(field, column);
    }
}

void mysql_types_describe(MYSQL_RES *result, GPtrArray *columns)
{
    g_ptr_array_set_size(columns, 0);
    for (guint i = 0; i < mysql_num_fields(result); i++) {
        const MYSQL_FIELD *field = mysql_fetch_field_direct(result, i);
        describe_field(field, driver_add_column(columns, field->name));
    }
}
