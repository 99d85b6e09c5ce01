/* The C API of Velours, which runs typed photo pipelines. C99.
 *
 *   velours_spec* spec;
 *   velours_pipeline* pipeline;
 *   velours_session* session;
 *   if (velours_spec_from_file("belt.yaml", &spec) || velours_pipeline_new(spec, NULL, &pipeline) ||
 *       velours_session_new(pipeline, NULL, &session)) {
 *     fprintf(stderr, "%s\n", velours_last_error());
 *   }
 *   for each frame:  velours_photo_from_pixels, velours_session_process, velours_results_get, velours_value_instances
 *   at the end:      velours_session_finish, velours_results_get, velours_value_composition
 *
 * Errors.    A function that can fail returns a velours_status, and leaves its outputs untouched unless that is
 *            VELOURS_OK. Every handle stays usable after a failure. The library never prints, exits or throws.
 * Ownership. Each function says what its output is:
 *              new       yours, to give to velours_free. It stays valid when the handles it came from are freed.
 *              borrowed  read-only, and valid as long as the handle that it was read from. Nothing was copied for it.
 *            Arguments are only read during the call, unless the function says otherwise.
 * Threads.   Each function says how it uses its handles:
 *              shared    any number of threads may make such calls on one handle at once.
 *              alone     no other call may use the first argument meanwhile.
 *            Callbacks run on the thread that made the call, and must return normally.
 * Text is UTF-8 and ends in a zero byte. A pointer may be NULL only where that is stated, or with a count of 0.
 *
 * docs/c-api.md has the rule by which this file grows.
 */
#ifndef VELOURS_H
#define VELOURS_H

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

/* ---- Versions, errors and memory ---- */

/* Rises with each release that adds to this file. */
enum { VELOURS_API_VERSION = 2 };

/* The loaded library's VELOURS_API_VERSION, and its release, such as "0.1.0" (static). Any thread. */
int32_t velours_api_version(void);
const char* velours_version(void);

/* Treat a status that you do not know as VELOURS_ERROR. */
typedef int32_t velours_status;
enum {
  VELOURS_OK = 0,
  VELOURS_ERROR = 1,            /* anything not named below */
  VELOURS_INVALID_ARGUMENT = 2, /* a mistake in the calling code: a null or wrong handle, a bad stride, a wrong type */
  VELOURS_INVALID_PIPELINE = 3, /* see velours_last_diagnostics */
  VELOURS_PHOTO_FAILED = 4,     /* this photo only; the lot counts it */
  VELOURS_OUT_OF_MEMORY = 5,
  VELOURS_CANCELLED = 6
};

typedef struct velours_diagnostic {
  const char* file; /* empty for a pipeline built by calls */
  int32_t line;     /* from 1; 0 if unknown */
  const char* message;
} velours_diagnostic;

/* Of the calling thread's latest failure, and valid until its next. The message is one sentence, or for an invalid
 * pipeline one line for each mistake. The diagnostics are those mistakes; other failures have none. */
const char* velours_last_error(void);
velours_status velours_last_diagnostics(const velours_diagnostic** diagnostics, size_t* count);

/* For a callback: `return velours_fail(VELOURS_ERROR, "why");`. It sets the thread's message and returns `status`. */
velours_status velours_fail(velours_status status, const char* message);

/* Frees any new handle. NULL is fine. Alone. */
void velours_free(void* handle);

/* The bytes that this process can still take: the least that the machine, its cgroups and its limits allow. Any thread.
 */
velours_status velours_available_memory(int64_t* bytes);

/* New: a copy of the bytes. Then borrowed, with a zero byte after the last; shared. */
typedef struct velours_bytes velours_bytes;
velours_status velours_bytes_new(const void* data, size_t size, velours_bytes** bytes);
velours_status velours_bytes_read(const velours_bytes* bytes, const char** data, size_t* size);

/* ---- Masks: immutable sets of pixels. All calls are shared ---- */

typedef struct velours_mask velours_mask;

/* Coordinates are pixels of the upright photo, and ranges are half-open. */
typedef struct velours_run {
  int32_t y, x0, x1;
} velours_run;

typedef struct velours_rect {
  int32_t x0, y0, x1, y1;
} velours_rect;

typedef struct velours_box {
  float x0, y0, x1, y1;
} velours_box;

typedef struct velours_mask_view {
  int32_t width, height;   /* of the photo */
  const velours_run* runs; /* sorted, none empty, no two touching */
  size_t run_count;
  int64_t area;
  velours_rect bounds;
} velours_mask_view;

typedef struct velours_polygon {
  const double* xy; /* x and y in turn */
  size_t point_count;
} velours_polygon;

/* New. Runs may come in any order and overlap. A bitmap is width × height bytes by rows, non-zero in the mask. */
velours_status velours_mask_from_runs(int32_t width, int32_t height, const velours_run* runs, size_t count,
                                      velours_mask** mask);
velours_status velours_mask_from_bitmap(int32_t width, int32_t height, const uint8_t* bitmap, velours_mask** mask);
/* New, with pycocotools' pixels. */
velours_status velours_mask_from_coco_string(int32_t width, int32_t height, const char* text, velours_mask** mask);
velours_status velours_mask_from_coco_counts(int32_t width, int32_t height, const uint32_t* counts, size_t count,
                                             velours_mask** mask);
velours_status velours_mask_from_polygons(int32_t width, int32_t height, const velours_polygon* polygons, size_t count,
                                          velours_mask** mask);
/* New: where a mask head's grid of probabilities, stretched over the box as torchvision does, is above `threshold`. */
velours_status velours_mask_paste(int32_t width, int32_t height, const float* grid, int32_t grid_width,
                                  int32_t grid_height, const velours_box* box, float threshold, velours_mask** mask);
/* New: another handle to the same runs. */
velours_status velours_mask_share(const velours_mask* mask, velours_mask** same);

/* Borrowed. The COCO forms are made on the first call; the polygons cover exactly the mask. */
velours_status velours_mask_read(const velours_mask* mask, const velours_mask_view** view);
velours_status velours_mask_coco_string(const velours_mask* mask, const char** text);
velours_status velours_mask_coco_counts(const velours_mask* mask, const uint32_t** counts, size_t* count);
velours_status velours_mask_polygons(const velours_mask* mask, const velours_polygon** polygons, size_t* count);

/* New. The masks must be of one size. */
velours_status velours_mask_intersect(const velours_mask* a, const velours_mask* b, velours_mask** result);
velours_status velours_mask_unite(const velours_mask* a, const velours_mask* b, velours_mask** result);
velours_status velours_mask_subtract(const velours_mask* a, const velours_mask* b, velours_mask** result);
velours_status velours_mask_complement(const velours_mask* mask, velours_mask** result);

/* Fills your array of row_count × column_count numbers, by rows. */
velours_status velours_mask_iou_matrix(const velours_mask* const* rows, size_t row_count,
                                       const velours_mask* const* columns, size_t column_count, double* ious);

/* The priority_nms step on masks alone; a lower rank goes first. Fills your array of `count` handles: for each mask the
 * pixels that it keeps (new), or NULL if it is dropped. */
velours_status velours_mask_priority_nms(const velours_mask* const* masks, const int32_t* ranks, const float* scores,
                                         size_t count, double max_iou, int64_t min_area, velours_mask** kept);

/* ---- Photos. All calls are shared ---- */

typedef struct velours_photo velours_photo;

enum { VELOURS_RGB = 0, VELOURS_BGR = 1, VELOURS_RGBA = 2, VELOURS_BGRA = 3, VELOURS_GRAY = 4 };

/* 8-bit pixels. */
typedef struct velours_frame {
  const uint8_t* pixels;
  int32_t width, height;
  int64_t stride; /* bytes from one row to the next */
  int32_t format;
} velours_frame;

typedef struct velours_photo_info {
  const char* name;
  const char* file; /* empty if it did not come from one */
  int32_t has_time;
  int64_t unix_ms;
} velours_photo_info;

/* New. A photo is read and decoded when its pixels are first needed, so that a bad one fails inside
 * velours_session_process and counts against the lot. `name` and `unix_ms` may be NULL; a session calls a
 * nameless photo "frame N". The bytes are copied. */
velours_status velours_photo_from_file(const char* file, const char* name, velours_photo** photo);
velours_status velours_photo_from_bytes(const void* data, size_t size, const char* name, const int64_t* unix_ms,
                                        velours_photo** photo);
/* New. The pixels are not copied, and must stay as they are during every call that is given this photo. Neither a
 * session nor the built-in steps' results refer to them afterwards. */
velours_status velours_photo_from_pixels(const velours_frame* frame, const char* name, const int64_t* unix_ms,
                                         velours_photo** photo);
/* New. The same for pixels in a GPU's memory, which a session on that GPU reads where they are. It waits for the
 * cudaStream_t that writes them; NULL is the default stream. */
velours_status velours_photo_from_device_pixels(const velours_frame* frame, void* cuda_stream, const char* name,
                                                const int64_t* unix_ms, velours_photo** photo);

/* New. The same photo, with its time and the name of its camera. Either may be NULL, and then stays as it was. The two
 * photos share their pixels, so those of a frame must stay as they are for this one too. */
velours_status velours_photo_taken(const velours_photo* photo, const int64_t* unix_ms, const char* camera,
                                   velours_photo** taken);

/* New. The absolute paths of the photos that a job would take, in the order of their names, each followed by a zero
 * byte. */
velours_status velours_find_photos(const char* const* files_or_folders, size_t count, velours_bytes** found_paths);

/* Borrowed. */
velours_status velours_photo_describe(const velours_photo* photo, const velours_photo_info** info);
/* Borrowed. The name that the host gave its camera, or empty. In a summary every photo has one, and has its time if
 * its name or EXIF tells it. */
velours_status velours_photo_camera(const velours_photo* photo, const char** camera);
/* Fills your frame with upright RGB pixels in host memory, which are borrowed. */
velours_status velours_photo_pixels(const velours_photo* photo, velours_frame* frame);

/* ---- Values: what steps give and take. Immutable; all calls are shared ---- */

typedef struct velours_value velours_value;

typedef struct velours_opinion {
  const char* step;
  const char* class_name;
  float score;
} velours_opinion;

typedef struct velours_instance {
  int32_t id; /* unique in the photo, and the same in every later step */
  const char* class_name;
  float score;
  velours_box box;
  const velours_mask* mask;
  const velours_opinion* opinions;
  size_t opinion_count;
  int32_t crowd;
} velours_instance;

typedef struct velours_instances {
  int32_t width, height; /* of the photo */
  const velours_instance* items;
  size_t count;
  int32_t capped; /* the detector found more objects than it may return */
} velours_instances;

typedef struct velours_crop {
  int32_t instance_id;
  const char* class_name;
  velours_rect rect;
  const velours_mask* foreground; /* NULL, or the pixels that are not made black */
} velours_crop;

typedef struct velours_crops {
  const velours_crop* items;
  size_t count;
} velours_crops;

typedef struct velours_label {
  int32_t instance_id;
  const float* probabilities; /* one for each class */
  const float* descriptor;
  size_t descriptor_size;
} velours_label;

typedef struct velours_labels {
  const char* const* classes;
  size_t class_count;
  const velours_label* items;
  size_t count;
} velours_labels;

enum { VELOURS_VERDICT_NONE = 0, VELOURS_VERDICT_PASS = 1, VELOURS_VERDICT_FAIL = 2, VELOURS_VERDICT_INCONCLUSIVE = 3 };

/* A class or a group. A number that is absent is NaN. */
typedef struct velours_share {
  const char* name;
  int64_t count, area;
  double area_share, estimated_mass_share;
  double min, max; /* its limit */
  int32_t verdict; /* of that limit */
} velours_share;

typedef struct velours_composition {
  const velours_share* classes;
  size_t class_count;
  const velours_share* groups;
  size_t group_count;
  int32_t verdict;
  const char* json; /* all that the step's JSON file holds */
} velours_composition;

/* Borrowed: the name of its data type. */
velours_status velours_value_type(const velours_value* value, const char** type);

/* Borrowed, the masks too. A value of another type gives VELOURS_INVALID_ARGUMENT. */
velours_status velours_value_instances(const velours_value* value, const velours_instances** instances);
velours_status velours_value_crops(const velours_value* value, const velours_crops** crops);
velours_status velours_value_labels(const velours_value* value, const velours_labels** labels);
velours_status velours_value_composition(const velours_value* value, const velours_composition** composition);
velours_status velours_value_object(const velours_value* value, void** object);
/* Borrowed. A composition, time_slices or crop_tree as its step's JSON file, a report_page as its title and html, or
 * tiles as {"width", "height", "tiles": [[x0, y0, x1, y1], …]}. */
velours_status velours_value_json(const velours_value* value, const char** json);
/* New. */
velours_status velours_value_photo(const velours_value* value, velours_photo** photo);

/* New, for your steps' outputs. All is copied, pixels too, except that masks are shared. */
velours_status velours_value_from_instances(const velours_instances* instances, velours_value** value);
velours_status velours_value_from_crops(const velours_crops* crops, velours_value** value);
velours_status velours_value_from_labels(const velours_labels* labels, velours_value** value);
velours_status velours_value_from_photo(const velours_photo* photo, velours_value** value);
/* New: a value of your own data type. On success it owns `object`, and `destroy` (may be NULL) is called once, by the
 * thread that lets go of the value last. */
velours_status velours_value_from_object(const char* type, void* object, void (*destroy)(void* object),
                                         velours_value** value);

/* New: an SVG picture of the photo with its instances outlined. */
velours_status velours_draw(const velours_photo* photo, const velours_value* instances, velours_bytes** svg);

/* ---- Registries, and your own steps and data types ---- */

typedef struct velours_registry velours_registry;

enum { VELOURS_ONE = 0, VELOURS_OPTIONAL = 1, VELOURS_ANY_NUMBER = 2 };

typedef struct velours_port {
  const char* name;
  const char* type;
  const char* help; /* may be NULL, as may every `help` */
  int32_t arity;    /* of an input */
  int32_t of_lot;   /* a summary's input that comes from another summary, and is read in `finish` */
} velours_port;

/* `shape` is YAML: flag, integer, number, fraction, text, class, file, {integer: [MIN, MAX]}, {number: [MIN, MAX]} with
 * null for no bound, {choice: [A, B]}, {list: SHAPE}, {map: SHAPE}, {record: {KEY: SHAPE}} or {either: [SHAPE, SHAPE]}.
 */
typedef struct velours_param {
  const char* name;
  const char* shape;
  const char* help;
  const char* default_value; /* YAML, or NULL */
  int32_t required;
} velours_param;

typedef struct velours_schema {
  const char* type;
  const char* help;
  int32_t version; /* change it when the step's results change, and a job will not mix old with new */
  int32_t is_summary;
  const velours_port* inputs;
  size_t input_count;
  const velours_port* outputs;
  size_t output_count;
  const velours_param* params;
  size_t param_count;
} velours_schema;

/* What a step's callback works through. It is valid during that callback, on its thread. */
typedef struct velours_call velours_call;

typedef struct velours_step_callbacks {
  /* Once for each step of this type, when a pipeline is checked. May be NULL. */
  velours_status (*check)(void* user, velours_call* call);
  /* Makes the state of one step in one session; for a summary, in one lot. If NULL, the state is `user`. */
  velours_status (*open)(void* user, velours_call* call, void** state);
  /* For each photo. A per-photo step sets its outputs here, and a failure fails that photo alone. A summary that
   * fails is left out of the lot's results, and stops a job. */
  velours_status (*process)(void* state, velours_call* call);
  /* At the end of the lot, where a summary sets its outputs. NULL for a per-photo step. */
  velours_status (*finish)(void* state, velours_call* call);
  /* Once for each `open` that succeeded. May be NULL. */
  void (*close)(void* state);
} velours_step_callbacks;

/* How a job stores and resumes values of your type. Both hand over a new handle. */
typedef struct velours_type_callbacks {
  velours_status (*save)(void* user, void* object, velours_bytes** bytes);
  velours_status (*load)(void* user, const void* data, size_t size, velours_value** value);
} velours_type_callbacks;

/* New, with the built-in steps and data types. */
velours_status velours_registry_new(velours_registry** registry);

/* Alone. The schema and the callbacks are copied. `user` must outlive every pipeline and session made with this
 * registry, and sessions on several threads call back at the same time. A type without callbacks (NULL) is not stored.
 */
velours_status velours_registry_add_type(velours_registry* registry, const char* name, const char* help,
                                         const velours_type_callbacks* callbacks, void* user);
velours_status velours_registry_add_step(velours_registry* registry, const velours_schema* schema,
                                         const velours_step_callbacks* callbacks, void* user);

/* Borrowed until the next step is added; shared. */
velours_status velours_registry_schemas(const velours_registry* registry, const velours_schema** schemas,
                                        size_t* count);

/* What the check knows of a port's values. */
typedef struct velours_traits {
  const char* const* classes; /* NULL if there are none, or they are unknown after a mistake further up */
  size_t class_count;
  int32_t disjoint;
} velours_traits;

typedef struct velours_photo_note {
  const char* photo;
  const char* text;
} velours_photo_note;

typedef struct velours_lot {
  size_t done;
  const velours_photo_note* failed;
  size_t failed_count;
} velours_lot;

/* In any callback; borrowed. A parameter without a value gives NaN or NULL. The JSON object has them all. */
velours_status velours_call_number(const velours_call* call, const char* param, double* number);
velours_status velours_call_text(const velours_call* call, const char* param, const char** text);
velours_status velours_call_params_json(const velours_call* call, const char** json);

/* In `check`; borrowed. An output that you do not declare has the classes of the first input of its type, and is not
 * disjoint. A reported mistake is listed at the line of `param`, or of the step if that is NULL. */
velours_status velours_call_traits(velours_call* call, const char* input, const velours_traits** traits);
velours_status velours_call_declare(velours_call* call, const char* output, const velours_traits* traits);
velours_status velours_call_report(velours_call* call, const char* param, const char* mistake);

/* In `process` and `finish`. An input is new; you still free the value that you give as an output. */
velours_status velours_call_input_count(const velours_call* call, const char* input, size_t* count);
velours_status velours_call_input(const velours_call* call, const char* input, size_t index, velours_value** value);
velours_status velours_call_output(velours_call* call, const char* output, const velours_value* value);
velours_status velours_call_warn(velours_call* call, const char* warning);

/* In `finish`; borrowed. */
velours_status velours_call_lot(const velours_call* call, const velours_lot** lot);
/* In `finish`, for a watch: the day or lot that has closed (borrowed, and empty otherwise), and whether this is only a
 * refresh, from which nothing is to be sent. */
velours_status velours_call_period(const velours_call* call, const char** period, int32_t* is_open);
/* In `finish`, for a watch: if the day or lot had closed before with another verdict, that verdict (borrowed). Empty
 * otherwise. */
velours_status velours_call_earlier_verdict(const velours_call* call, const char** verdict);
/* In a summary: writes a whole file into the session's folder, or nothing if there is none. */
velours_status velours_call_write_file(velours_call* call, const char* name, const void* data, size_t size);

/* ---- Pipelines ---- */

/* A pipeline as written, not yet checked. */
typedef struct velours_spec velours_spec;

/* New. For text, messages name `file` (may be NULL), and paths are relative to its folder. */
velours_status velours_spec_new(velours_spec** spec);
velours_status velours_spec_from_file(const char* file, velours_spec** spec);
velours_status velours_spec_from_yaml(const char* yaml, const char* file, velours_spec** spec);

/* Alone. What is wrong with a type, wire or value shows when the pipeline is checked. A source is STEP or STEP.OUTPUT;
 * connect a port again to give it several. */
velours_status velours_spec_add_step(velours_spec* spec, const char* step, const char* type);
velours_status velours_spec_connect(velours_spec* spec, const char* step, const char* input, const char* source);
velours_status velours_spec_set_text(velours_spec* spec, const char* step, const char* param, const char* text);
velours_status velours_spec_set_number(velours_spec* spec, const char* step, const char* param, double number);
velours_status velours_spec_set_yaml(velours_spec* spec, const char* step, const char* param, const char* yaml);
/* Alone: STEP.PARAM=VALUE, as the command's --set. */
velours_status velours_spec_override(velours_spec* spec, const char* assignment);

/* A checked, immutable pipeline with its models loaded. */
typedef struct velours_pipeline velours_pipeline;

typedef struct velours_output {
  const char* name; /* STEP.OUTPUT */
  const char* type;
  int32_t of_lot;
  velours_traits traits;
} velours_output;

/* New; shared. A NULL registry is the built-in one. */
velours_status velours_pipeline_new(const velours_spec* spec, const velours_registry* registry,
                                    velours_pipeline** pipeline);
/* Borrowed; shared. In the order in which the steps run. */
velours_status velours_pipeline_outputs(const velours_pipeline* pipeline, const velours_output** outputs,
                                        size_t* count);

/* ---- Options for sessions and jobs ---- */

typedef struct velours_options velours_options;

enum { VELOURS_LOG_DEBUG = 0, VELOURS_LOG_INFO = 1, VELOURS_LOG_WARNING = 2 };

/* New. */
velours_status velours_options_new(velours_options** options);

/* Alone. A NULL callback turns it off; `user` must outlive the sessions and jobs that get these options. */
velours_status velours_options_set_device(velours_options* options, const char* device);
velours_status velours_options_set_log(velours_options* options,
                                       void (*log)(void* user, int32_t level, const char* message), void* user);
/* The most bytes that the whole process may hold on the device that runs the models; 0, the default, for what is free.
 * Then how long a step waits for a full GPU before it moves to the CPU or gives up; 30,000 by default. */
velours_status velours_options_set_memory(velours_options* options, int64_t bytes);
velours_status velours_options_set_gpu_wait(velours_options* options, int32_t milliseconds);
/* For sessions: where summaries write their files. Without it, nothing is written. */
velours_status velours_options_set_folder(velours_options* options, const char* folder);
/* For jobs. Of `total` photos, `to_do` were new, changed or failed, and `worked` of those are through. `cancelled` is
 * asked before each photo, and after the last. */
velours_status velours_options_set_restart(velours_options* options, int32_t restart);
velours_status velours_options_set_progress(velours_options* options,
                                            void (*progress)(void* user, size_t worked, size_t to_do, size_t total),
                                            void* user);
velours_status velours_options_set_cancel(velours_options* options, int32_t (*cancelled)(void* user), void* user);

/* For jobs. Where to keep counters for Prometheus. */
velours_status velours_options_set_metrics(velours_options* options, const char* file);
/* For jobs. The seconds from one frame of a video to the next, or 0 for the default; and its start, which may be NULL.
 */
velours_status velours_options_set_video(velours_options* options, double every_seconds, const int64_t* start_unix_ms);

/* ---- Sessions: frames in, results out, with no folder or database ---- */

typedef struct velours_session velours_session;
typedef struct velours_results velours_results;

typedef struct velours_results_view {
  const char* const* names; /* STEP.OUTPUT */
  size_t count;
  const char* const* warnings;
  size_t warning_count;
} velours_results_view;

/* New; shared. `options` may be NULL. */
velours_status velours_session_new(const velours_pipeline* pipeline, const velours_options* options,
                                   velours_session** session);

/* New; alone, and a call that finds the session busy is refused. `results` may be NULL. `process` gives the per-photo
 * steps' outputs. `finish` gives the summaries', and the next photo begins a new lot. */
velours_status velours_session_process(velours_session* session, const velours_photo* photo, velours_results** results);
velours_status velours_session_finish(velours_session* session, velours_results** results);
/* As `process`, when you already have the photos of the next calls. A GPU then works on those of one size together, and
 * takes in the next ones meanwhile; 7 are enough. Their pixels must stay as they are until their own calls. */
velours_status velours_session_process_ahead(velours_session* session, const velours_photo* photo,
                                             const velours_photo* const* upcoming, size_t count,
                                             velours_results** results);

/* Borrowed; alone. "cpu" or "cuda:N". Under "auto", the answer changes while the GPU is full. */
velours_status velours_session_device(const velours_session* session, const char** device);

/* Borrowed; shared. */
velours_status velours_results_read(const velours_results* results, const velours_results_view** view);
/* New; shared. `name` is STEP.OUTPUT, or STEP if it has one output. */
velours_status velours_results_get(const velours_results* results, const char* name, velours_value** value);

/* New; shared. Does what `velours plan` does, and gives its figures as JSON. `file` and `options` may be NULL. */
velours_status velours_plan(const velours_pipeline* pipeline, const char* file, const velours_options* options,
                            velours_bytes** json);

/* ---- Jobs: photo files and a folder, with a record to resume from ---- */

/* What a job's record said at one moment. */
typedef struct velours_job velours_job;

enum { VELOURS_JOB_RUNNING = 0, VELOURS_JOB_STOPPED = 1, VELOURS_JOB_FINISHED = 2 };

typedef struct velours_job_view {
  int32_t state;
  size_t total;
  velours_lot lot;
  const velours_results* summaries; /* none until the job is finished */
  const char* json;                 /* as job.json */
} velours_job_view;

/* New; shared. Does what `velours run` does. Photos that fail are in the job's lot, and the status is still VELOURS_OK.
 * After any other status the finished photos are kept. A mail that was not sent gives VELOURS_ERROR once all else is
 * done, and velours_job_open then has the results. `options` and `job` may be NULL. */
velours_status velours_job_run(const velours_pipeline* pipeline, const char* const* files_or_folders, size_t count,
                               const char* folder, const velours_options* options, velours_job** job);
/* New; shared. Does what `velours run --watch` does, until the options' `cancelled` says so; then it gives VELOURS_OK.
 */
velours_status velours_job_watch(const velours_pipeline* pipeline, const char* const* photo_folders, size_t count,
                                 const char* folder, double refresh_seconds, double grace_seconds,
                                 const velours_options* options, velours_job** job);
/* New; shared. Does what `velours merge` does. It ends as velours_job_run. */
velours_status velours_job_merge(const velours_pipeline* pipeline, const char* const* job_folders, size_t count,
                                 const char* folder, const velours_options* options, velours_job** job);
/* New; shared. Does what `velours status` does. A NULL registry is the built-in one. */
velours_status velours_job_open(const char* folder, const velours_registry* registry, velours_job** job);
/* Borrowed; shared. */
velours_status velours_job_read(const velours_job* job, const velours_job_view** view);

/* New; any thread. Does what `velours evaluate` does, and gives the JSON that it writes. `step`, `rest` and
 * `out_folder` may be NULL. */
velours_status velours_evaluate(const char* job_folder, const char* labels, const char* step, double min_score,
                                const char* const* ignore, size_t ignore_count, const char* rest,
                                const char* out_folder, velours_bytes** json);

/* ---- Workers: a job's photos done in other processes, by a scheduler of the host's ---- */

/* The photos that a job lacks. It is valid inside the scheduler's callback, on its thread. */
typedef struct velours_dispatch velours_dispatch;
typedef struct velours_worker velours_worker;

/* Alone. A job then does no photo itself. It calls `schedule` once, which takes orders, has workers answer them, and
 * delivers the answers. */
velours_status velours_options_set_scheduler(velours_options* options,
                                             velours_status (*schedule)(void* user, velours_dispatch* dispatch),
                                             void* user);
/* New; alone. An order for up to so many photos; it is empty after the last. It may hold URLs' credentials. */
velours_status velours_dispatch_next_order(velours_dispatch* dispatch, size_t photos, velours_bytes** order);
/* Alone. Answers may come in any order, and more than once. */
velours_status velours_dispatch_deliver(velours_dispatch* dispatch, const void* answer, size_t size);

/* New; shared. A session of the spec's per-photo steps. `registry` and `options` may be NULL. */
velours_status velours_worker_new(const velours_spec* spec, const velours_registry* registry,
                                  const velours_options* options, velours_worker** worker);
/* New; alone. */
velours_status velours_worker_work(velours_worker* worker, const void* order, size_t size, velours_bytes** answer);

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop

#endif
