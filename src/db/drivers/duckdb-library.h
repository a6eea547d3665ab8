/* The part of DuckDB's C interface that tablemend uses. The library is loaded when it is first
 * needed, because linking its 60 MB would slow down every start. Its binary interface is stable, so
 * it is declared here, and the build needs neither the library nor its header. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct DuckdbInstance DuckdbInstance;
typedef struct DuckdbConfig DuckdbConfig;
typedef struct DuckdbConnection DuckdbConnection;
typedef struct DuckdbStatements DuckdbStatements;
typedef struct DuckdbPrepared DuckdbPrepared;
typedef struct DuckdbPending DuckdbPending;
typedef struct DuckdbChunk DuckdbChunk;
typedef struct DuckdbVector DuckdbVector;
typedef struct DuckdbLogicalType DuckdbLogicalType;
typedef struct DuckdbFunction DuckdbFunction;
typedef struct DuckdbCall DuckdbCall;
typedef void (*DuckdbCallback)(DuckdbCall *call, DuckdbChunk *input, DuckdbVector *output);

/* The caller allocates this, and only the library looks inside. */
typedef struct {
    guint64 counts[3];
    void *pointers[3];
} DuckdbResult;

enum {
    DUCKDB_SUCCESS = 0,
    DUCKDB_RETURNS_ROWS = 3,
    DUCKDB_INLINED_BYTES = 12
};

typedef enum {
    DUCKDB_INTEGER = 4,
    DUCKDB_BIGINT = 5,
    DUCKDB_DOUBLE = 11,
    DUCKDB_VARCHAR = 17,
    DUCKDB_BLOB = 18,
    DUCKDB_NULL = 36,
} DuckdbType;

typedef enum {
    DUCKDB_READY,
    DUCKDB_NOT_READY,
    DUCKDB_FAILED,
    DUCKDB_NO_TASKS, /* other threads have taken them all */
} DuckdbProgress;

/* An element of a vector of VARCHAR or BLOB. */
typedef union {
    struct {
        guint32 length;
        char bytes[DUCKDB_INLINED_BYTES];
    } inlined;
    struct {
        guint32 length;
        char prefix[4];
        const char *bytes;
    } apart;
} DuckdbString;

static inline const char *duckdb_string_bytes(const DuckdbString *string)
{
    return string->inlined.length <= DUCKDB_INLINED_BYTES ? string->inlined.bytes
                                                          : string->apart.bytes;
}

/* A vector's validity has a bit for each row, or is NULL if no value is. */
static inline gboolean duckdb_is_null(const guint64 *validity, guint64 row)
{
    return validity && !(validity[row / 64] >> row % 64 & 1);
}

/* Each member is the library's function of that name, with "duckdb_" before it. */
typedef struct {
    const char *(*library_version)(void);
    void (*free)(void *memory);

    int (*create_config)(DuckdbConfig **config);
    int (*set_config)(DuckdbConfig *config, const char *name, const char *value);
    void (*destroy_config)(DuckdbConfig **config);
    int (*open_ext)(const char *path, DuckdbInstance **instance, DuckdbConfig *config,
                    char **message);
    void (*close)(DuckdbInstance **instance);
    int (*connect)(DuckdbInstance *instance, DuckdbConnection **connection);
    void (*interrupt)(DuckdbConnection *connection);
    void (*disconnect)(DuckdbConnection **connection);

    guint64 (*extract_statements)(DuckdbConnection *connection, const char *sql,
                                  DuckdbStatements **statements);
    const char *(*extract_statements_error)(DuckdbStatements *statements);
    void (*destroy_extracted)(DuckdbStatements **statements);
    int (*prepare_extracted_statement)(DuckdbConnection *connection, DuckdbStatements *statements,
                                       guint64 index, DuckdbPrepared **prepared);
    const char *(*prepare_error)(DuckdbPrepared *prepared);
    void (*destroy_prepare)(DuckdbPrepared **prepared);
    int (*pending_prepared_streaming)(DuckdbPrepared *prepared, DuckdbPending **pending);
    DuckdbProgress (*pending_execute_task)(DuckdbPending *pending);
    const char *(*pending_error)(DuckdbPending *pending);
    int (*execute_pending)(DuckdbPending *pending, DuckdbResult *result);
    void (*destroy_pending)(DuckdbPending **pending);

    const char *(*result_error)(DuckdbResult *result);
    int (*result_return_type)(DuckdbResult result);
    guint64 (*rows_changed)(DuckdbResult *result);
    guint64 (*column_count)(DuckdbResult *result);
    DuckdbType (*column_type)(DuckdbResult *result, guint64 column);
    void (*destroy_result)(DuckdbResult *result);

    DuckdbChunk *(*fetch_chunk)(DuckdbResult result);
    guint64 (*data_chunk_get_size)(DuckdbChunk *chunk);
    DuckdbVector *(*data_chunk_get_vector)(DuckdbChunk *chunk, guint64 column);
    void (*destroy_data_chunk)(DuckdbChunk **chunk);
    void *(*vector_get_data)(DuckdbVector *vector);
    guint64 *(*vector_get_validity)(DuckdbVector *vector);

    DuckdbLogicalType *(*create_logical_type)(DuckdbType type);
    void (*destroy_logical_type)(DuckdbLogicalType **type);
    DuckdbFunction *(*create_scalar_function)(void);
    void (*scalar_function_set_name)(DuckdbFunction *function, const char *name);
    void (*scalar_function_add_parameter)(DuckdbFunction *function, DuckdbLogicalType *type);
    void (*scalar_function_set_return_type)(DuckdbFunction *function, DuckdbLogicalType *type);
    void (*scalar_function_set_function)(DuckdbFunction *function, DuckdbCallback body);
    void (*scalar_function_set_error)(DuckdbCall *call, const char *message);
    int (*register_scalar_function)(DuckdbConnection *connection, DuckdbFunction *function);
    void (*destroy_scalar_function)(DuckdbFunction **function);
} DuckdbLibrary;

/* These functions may be called once duckdb_library_load() has succeeded. */
extern const DuckdbLibrary *const duckdb;

gboolean duckdb_library_load(GError **error);
