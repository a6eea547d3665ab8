#include "compare/shard-reads.h"

#include "db/shards.h"

typedef struct {
    const Reader *reader;
    const Chunk *chunk;
    ChunkReadFunc read;
    gint64 *microseconds; /* for each source, how long it has taken */
} ShardReads;

typedef struct {
    const ReadRequest *request;
    GMutex *lock;
} Receiver;

static gboolean pass_row_on(Value *cells, guint count, gpointer data, GError **error)
{
    const Receiver *receiver = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(receiver->lock);
    return receiver->request->on_row(cells, count, receiver->request->data, error);
}

static gboolean read_shard(const ShardCall *call, gpointer data, GError **error)
{
    const ShardReads *reads = data;
    const Region *whole = reads->reader->region;
    TablePair pair = table_pair_with_table(whole->pair, SOURCE, call->table);
    Region region = {.pair = &pair,
                     .row_hash = whole->row_hash,
                     .chunk = whole->chunk,
                     .loop_plans = whole->loop_plans};
    ReadRequest request = *reads->reader->request;
    request.on_row = pass_row_on;
    request.data = &(Receiver){reads->reader->request, call->lock};

    Reader reader = *reads->reader;
    reader.region = &region;
    reader.request = &request;
    reader.connection = call->connection;
    reader.dialect = connection_dialect(call->connection);
    gboolean succeeded = reads->read(&reader, reads->chunk, error);
    reads->microseconds[call->source] += region.microseconds[SOURCE];
    return succeeded;
}

gboolean shard_reads_run(const Reader *reader, const Chunk *chunk, ChunkReadFunc read,
                         GError **error)
{
    const Table *table = reader->region->pair->side[reader->side];
    if (!table->shards)
        return read(reader, chunk, error);
    guint count = shards_count_sources(reader->connection->server);
    g_autofree gint64 *microseconds = g_new0(gint64, count);
    ShardReads reads = {reader, chunk, read, microseconds};
    if (!shards_run(reader->connection, table, read_shard, &reads, error))
        return FALSE;
    gint64 slowest = 0;
    for (guint i = 0; i < count; i++)
        slowest = MAX(slowest, microseconds[i]);
    reader->region->microseconds[SOURCE] += slowest;
    return TRUE;
}
