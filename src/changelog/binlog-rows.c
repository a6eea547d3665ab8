#include "changelog/binlog-rows.h"

enum {
    TABLE_ID_BYTES = 6,
    STATEMENT_END_FLAG = 1,
    PARTIAL_JSON_OPTION = 1,
};

/* Table maps */

guint binlog_measure_digits(guint digits)
{
    static const guint rest[] = {0, 1, 1, 2, 2, 3, 3, 4, 4};
    return digits / 9 * 4 + rest[digits % 9];
}

/* A CHAR, an ENUM and a SET share one type. The first byte has the real one, with the high bits of
 * a CHAR's length folded into it. */
static gboolean describe_string(BinlogColumn *column, Bytes *metadata)
{
    guint first = (guint)bytes_take_little(metadata, 1);
    guint length = (guint)bytes_take_little(metadata, 1) | ((first & 0x30) ^ 0x30) << 4;
    column->type = (BinlogType)(first | 0x30);
    if (column->type == BINLOG_ENUM || column->type == BINLOG_SET) {
        column->size = length;
        return length >= 1 && length <= 8;
    }
    column->prefix = length > 255 ? 2 : 1;
    return column->type == BINLOG_STRING;
}

static gboolean describe_column(BinlogColumn *column, Bytes *metadata)
{
    static const guint sizes[] = {
        [BINLOG_TINY] = 1,     [BINLOG_SHORT] = 2,    [BINLOG_INT24] = 3,     [BINLOG_LONG] = 4,
        [BINLOG_LONGLONG] = 8, [BINLOG_FLOAT] = 4,    [BINLOG_DOUBLE] = 8,    [BINLOG_YEAR] = 1,
        [BINLOG_DATE] = 3,     [BINLOG_DATETIME] = 5, [BINLOG_TIMESTAMP] = 4, [BINLOG_TIME] = 3};
    column->size = column->type < G_N_ELEMENTS(sizes) ? sizes[column->type] : 0;
    switch (column->type) {
    case BINLOG_FLOAT:
    case BINLOG_DOUBLE:
        return bytes_take_little(metadata, 1) == column->size;
    case BINLOG_TIMESTAMP:
    case BINLOG_DATETIME:
    case BINLOG_TIME:
        column->scale = (guint)bytes_take_little(metadata, 1);
        column->size += (column->scale + 1) / 2;
        return column->scale <= 6;
    case BINLOG_DECIMAL:
        column->precision = (guint)bytes_take_little(metadata, 1);
        column->scale = (guint)bytes_take_little(metadata, 1);
        if (column->scale > column->precision || column->precision == 0)
            return FALSE;
        column->size = binlog_measure_digits(column->precision - column->scale) +
                       binlog_measure_digits(column->scale);
        return TRUE;
    case BINLOG_BIT:
        column->precision = (guint)bytes_take_little(metadata, 1);
        column->precision += 8 * (guint)bytes_take_little(metadata, 1);
        column->size = (column->precision + 7) / 8;
        return column->precision >= 1 && column->precision <= 64;
    case BINLOG_VARCHAR:
    case BINLOG_VARCHAR_COMPRESSED:
        column->prefix = bytes_take_little(metadata, 2) > 255 ? 2 : 1;
        return TRUE;
    case BINLOG_BLOB:
    case BINLOG_BLOB_COMPRESSED:
    case BINLOG_GEOMETRY:
    case BINLOG_JSON:
    case BINLOG_VECTOR:
        column->prefix = (guint)bytes_take_little(metadata, 1);
        return column->prefix >= 1 && column->prefix <= 4;
    case BINLOG_STRING:
        return describe_string(column, metadata);
    default:
        return column->size > 0;
    }
}

static GArray *describe_columns(Bytes types, Bytes metadata)
{
    g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(BinlogColumn));
    for (gsize i = 0; i < types.size; i++) {
        BinlogColumn column = {.type = (BinlogType)types.data[i]};
        if (!describe_column(&column, &metadata))
            return NULL;
        g_array_append_val(columns, column);
    }
    return metadata.has_failed || metadata.size > 0 ? NULL : g_steal_pointer(&columns);
}

static char *take_name(Bytes *body)
{
    char *name = bytes_dup_text(bytes_take(body, bytes_take_packed(body)));
    bytes_take(body, 1);
    return name;
}

BinlogTableMap *binlog_table_map_parse(Bytes body)
{
    g_autoptr(BinlogTableMap) map = g_new0(BinlogTableMap, 1);
    map->id = bytes_take_little(&body, TABLE_ID_BYTES);
    bytes_take(&body, 2); /* flags */
    map->schema = take_name(&body);
    map->name = take_name(&body);
    Bytes types = bytes_take(&body, bytes_take_packed(&body));
    Bytes metadata = bytes_take(&body, bytes_take_packed(&body));
    if (body.has_failed || types.size == 0)
        return NULL;
    map->columns = describe_columns(types, metadata);
    return g_steal_pointer(&map);
}

void binlog_table_map_free(gpointer data)
{
    BinlogTableMap *map = data;
    if (!map)
        return;
    g_free(map->schema);
    g_free(map->name);
    g_clear_pointer(&map->columns, g_array_unref);
    g_free(map);
}

/* Rows */

gboolean binlog_rows_classify(guint8 type, BinlogRowsKind *kind)
{
    /* Each of these is the type of an insert. Those of an update and a delete follow it. */
    static const struct {
        guint8 first;
        gboolean has_extra_data, is_compressed;
    } groups[] = {{23, FALSE, FALSE}, {30, TRUE, FALSE}, {166, FALSE, TRUE}, {169, TRUE, TRUE}};
    static const guint8 partial_update = 39;

    for (guint i = 0; i < G_N_ELEMENTS(groups); i++) {
        int place = type - groups[i].first;
        if (place < 0 || place > 2)
            continue;
        *kind = (BinlogRowsKind){place > 0, place < 2, groups[i].has_extra_data,
                                 groups[i].is_compressed, FALSE};
        return TRUE;
    }
    *kind = (BinlogRowsKind){TRUE, TRUE, TRUE, FALSE, TRUE};
    return type == partial_update;
}

gboolean binlog_rows_parse(BinlogRowsKind kind, Bytes body, BinlogRows *rows)
{
    *rows = (BinlogRows){.kind = kind, .table_id = bytes_take_little(&body, TABLE_ID_BYTES)};
    rows->ends_statement = (bytes_take_little(&body, 2) & STATEMENT_END_FLAG) != 0;
    if (kind.has_extra_data) /* its length counts its own two bytes */
        bytes_take(&body, bytes_take_little(&body, 2) - 2);
    rows->column_count = bytes_take_packed(&body);
    guint64 bitmap_size = rows->column_count / 8 + (rows->column_count % 8 != 0);
    rows->columns[0] = bytes_take(&body, kind.has_before ? bitmap_size : 0);
    rows->columns[1] = bytes_take(&body, kind.has_after ? bitmap_size : 0);
    rows->images = body;
    return !body.has_failed;
}

static void take_image(Bytes *images, const GArray *columns, Bytes present, BinlogCell *cells)
{
    gsize count = 0;
    for (guint i = 0; i < columns->len; i++)
        count += (gsize)bytes_has_bit(present, i);
    Bytes nulls = bytes_take(images, (count + 7) / 8);
    for (guint i = 0, place = 0; i < columns->len; i++) {
        const BinlogColumn *column = &g_array_index(columns, BinlogColumn, i);
        if (!bytes_has_bit(present, i))
            cells[i] = (BinlogCell){.state = BINLOG_CELL_OMITTED};
        else if (bytes_has_bit(nulls, place++))
            cells[i] = (BinlogCell){.state = BINLOG_CELL_NULL};
        else
            cells[i] = (BinlogCell){
                BINLOG_CELL_SET,
                bytes_take(images, column->size + bytes_take_little(images, column->prefix))};
    }
}

static gboolean is_json(const GArray *columns, guint position)
{
    return g_array_index(columns, BinlogColumn, position).type == BINLOG_JSON;
}

gboolean binlog_rows_take(BinlogRows *rows, const BinlogTableMap *map, BinlogCell *before,
                          BinlogCell *after)
{
    const GArray *columns = map->columns;
    gsize size = rows->images.size;
    if (!columns || columns->len != rows->column_count)
        return FALSE;
    take_image(&rows->images, columns, rows->columns[0], before);

    /* A bit for each JSON column says whether it is partial. */
    gboolean is_partial = rows->kind.has_partial_json &&
                          (bytes_take_packed(&rows->images) & PARTIAL_JSON_OPTION) != 0;
    gsize json_count = 0;
    for (guint i = 0; is_partial && i < columns->len; i++)
        json_count += (gsize)is_json(columns, i);
    bytes_take(&rows->images, (json_count + 7) / 8);

    take_image(&rows->images, columns, rows->columns[1], after);
    for (guint i = 0; is_partial && i < columns->len; i++)
        if (is_json(columns, i) && after[i].state == BINLOG_CELL_SET)
            after[i].state = BINLOG_CELL_PARTIAL;
    return !rows->images.has_failed && rows->images.size < size;
}
