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
 * A function that can fail returns a velours_status, and leaves its outputs untouched unless that is VELOURS_OK. Every
 * handle stays usable after a failure. The library never prints, exits or throws.
 *
 * A handle that you must free stays valid when the handles that it came from are freed. Arguments are only read during
 * the call, unless the function says otherwise. Callbacks run on the thread that made the call, and must return
 * normally.
 *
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

/* Returns the loaded library's VELOURS_API_VERSION. Thread-safe. */
int32_t velours_api_version(void);

/* Returns the loaded library's release, such as "0.1.0". The text is static. Thread-safe. */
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

/* Returns the message of the calling thread's latest failure: one sentence, or for an invalid pipeline one line for
 * each mistake. It is valid until that thread's next failure. */
const char* velours_last_error(void);

/* Lists the mistakes behind the calling thread's latest failure, if that was VELOURS_INVALID_PIPELINE. Other failures
 * have none. The list is valid until that thread's next failure. */
velours_status velours_last_diagnostics(const velours_diagnostic** diagnostics, size_t* count);

/* Sets the calling thread's message and returns `status`, so that a callback can `return velours_fail(VELOURS_ERROR,
 * "why");`. */
velours_status velours_fail(velours_status status, const char* message);

/* Frees a handle of any kind. NULL is fine. No other thread may use the handle meanwhile. */
void velours_free(void* handle);

/* Gives the bytes that this process can still take: the least that the machine, its cgroups and its limits allow.
 * Thread-safe. */
velours_status velours_available_memory(int64_t* bytes);

/* Reads a size such as "800MB" or "1.5G", as the command's --memory does. Thread-safe. */
velours_status velours_parse_memory_size(const char* text, int64_t* bytes);

/* An immutable string of bytes. */
typedef struct velours_bytes velours_bytes;

/* Copies bytes into a handle. Free it with velours_free. Thread-safe. */
velours_status velours_bytes_new(const void* data, size_t size, velours_bytes** bytes);

/* Gives the bytes, with a zero byte after the last. They are valid until `bytes` is freed. Thread-safe. */
velours_status velours_bytes_read(const velours_bytes* bytes, const char** data, size_t* size);

/* Gives the checksum by which a job knows a file's contents: XXH3-128, as `xxh128sum` prints it. Free it with
 * velours_free. Thread-safe. */
velours_status velours_file_checksum(const char* file, velours_bytes** checksum);

/* Gives the path of the folder where Velours keeps what it can fetch or work out again, to be freed with velours_free.
 * The folder need not exist. Thread-safe. */
velours_status velours_cache_folder(velours_bytes** path);

/* ---- Masks: immutable sets of pixels ---- */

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

/* Makes a mask from runs, which may come in any order and overlap. Free it with velours_free. Thread-safe. */
velours_status velours_mask_from_runs(int32_t width, int32_t height, const velours_run* runs, size_t count,
                                      velours_mask** mask);

/* Makes a mask from width × height bytes by rows, which are non-zero in the mask. Free it with velours_free.
 * Thread-safe. */
velours_status velours_mask_from_bitmap(int32_t width, int32_t height, const uint8_t* bitmap, velours_mask** mask);

/* Makes a mask from COCO's compressed RLE. Free it with velours_free. Thread-safe. */
velours_status velours_mask_from_coco_string(int32_t width, int32_t height, const char* text, velours_mask** mask);

/* Makes a mask from COCO's uncompressed RLE. Free it with velours_free. Thread-safe. */
velours_status velours_mask_from_coco_counts(int32_t width, int32_t height, const uint32_t* counts, size_t count,
                                             velours_mask** mask);

/* Makes a mask of the pixels that pycocotools would fill for these polygons. Free it with velours_free. Thread-safe. */
velours_status velours_mask_from_polygons(int32_t width, int32_t height, const velours_polygon* polygons, size_t count,
                                          velours_mask** mask);

/* Resizes a mask head's grid of probabilities to the box, as torchvision does, and makes a mask of the pixels above
 * `threshold`. Free it with velours_free. Thread-safe. */
velours_status velours_mask_paste(int32_t width, int32_t height, const float* grid, int32_t grid_width,
                                  int32_t grid_height, const velours_box* box, float threshold, velours_mask** mask);

/* Makes another handle to the same runs, without copying them. Free the handle with velours_free. Thread-safe. */
velours_status velours_mask_share(const velours_mask* mask, velours_mask** same);

/* Gives the mask's runs, area and bounds. They are valid until `mask` is freed. Thread-safe. */
velours_status velours_mask_read(const velours_mask* mask, const velours_mask_view** view);

/* Gives the mask as COCO's compressed RLE. It is valid until `mask` is freed. Thread-safe. */
velours_status velours_mask_coco_string(const velours_mask* mask, const char** text);

/* Gives the mask as COCO's uncompressed RLE. It is valid until `mask` is freed. Thread-safe. */
velours_status velours_mask_coco_counts(const velours_mask* mask, const uint32_t** counts, size_t* count);

/* Gives polygons that cover exactly the mask. They are valid until `mask` is freed. Thread-safe. */
velours_status velours_mask_polygons(const velours_mask* mask, const velours_polygon** polygons, size_t* count);

/* Makes a mask of the pixels that are in both masks, which must be of one size. Free it with velours_free.
 * Thread-safe. */
velours_status velours_mask_intersect(const velours_mask* a, const velours_mask* b, velours_mask** result);

/* Makes a mask of the pixels that are in either mask. They must be of one size. Free it with velours_free.
 * Thread-safe. */
velours_status velours_mask_unite(const velours_mask* a, const velours_mask* b, velours_mask** result);

/* Makes a mask of the pixels of `a` that are not in `b`. They must be of one size. Free it with velours_free.
 * Thread-safe. */
velours_status velours_mask_subtract(const velours_mask* a, const velours_mask* b, velours_mask** result);

/* Makes a mask of the pixels that are not in this one. Free it with velours_free. Thread-safe. */
velours_status velours_mask_complement(const velours_mask* mask, velours_mask** result);

/* Fills your array of row_count × column_count numbers, by rows, with the IoU of each pair of masks. Thread-safe. */
velours_status velours_mask_iou_matrix(const velours_mask* const* rows, size_t row_count,
                                       const velours_mask* const* columns, size_t column_count, double* ious);

/* Does what the priority_nms step does, on masks alone; a lower rank goes first. Fills your array of `count` handles
 * with the pixels that each mask keeps, or with NULL for a mask that is dropped. Free each with velours_free.
 * Thread-safe. */
velours_status velours_mask_priority_nms(const velours_mask* const* masks, const int32_t* ranks, const float* scores,
                                         size_t count, double max_iou, int64_t min_area, velours_mask** kept);

/* ---- Photos ---- */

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

/* Makes a photo from a file. It is decoded when its pixels are first needed, so a bad file fails inside
 * velours_session_process and counts against the lot. If `name` is NULL, it takes the file's. Free the photo with
 * velours_free. Thread-safe. */
velours_status velours_photo_from_file(const char* file, const char* name, velours_photo** photo);

/* Makes a photo from a copy of an image file's bytes, to be decoded when its pixels are first needed. `name` and
 * `unix_ms` may be NULL; a session calls a nameless photo "frame N". Free the photo with velours_free. Thread-safe. */
velours_status velours_photo_from_bytes(const void* data, size_t size, const char* name, const int64_t* unix_ms,
                                        velours_photo** photo);

/* Makes a photo from your pixels, without copying them. They must stay as they are during every call that is given this
 * photo; neither a session nor the built-in steps' results refer to them afterwards. `name` and `unix_ms` may be NULL.
 * Free the photo with velours_free. Thread-safe. */
velours_status velours_photo_from_pixels(const velours_frame* frame, const char* name, const int64_t* unix_ms,
                                         velours_photo** photo);

/* Does what velours_photo_from_pixels does, for pixels in a GPU's memory. A session on that GPU reads them where they
 * are. It waits for the cudaStream_t that writes them; NULL is the default stream. Free the photo with velours_free.
 * Thread-safe. */
velours_status velours_photo_from_device_pixels(const velours_frame* frame, void* cuda_stream, const char* name,
                                                const int64_t* unix_ms, velours_photo** photo);

/* Makes a photo like this one, with a time and the name of its camera. Either may be NULL, and then stays as it was.
 * The two photos share their pixels, so those of a frame must stay as they are for the new one too. Free it with
 * velours_free. Thread-safe. */
velours_status velours_photo_taken(const velours_photo* photo, const int64_t* unix_ms, const char* camera,
                                   velours_photo** taken);

/* Makes a photo like this one, stating how many bits its camera uses in a 16-bit file: 12 if white is 4095. A session
 * does this by itself for a pipeline with a bit_depth step. Free the new photo with velours_free. Thread-safe. */
velours_status velours_photo_with_bit_depth(const velours_photo* photo, int32_t bits, velours_photo** restated);

/* Gives the absolute paths of the photos that a job would take, in the order of their names, each followed by a zero
 * byte. Free the bytes with velours_free. Thread-safe. */
velours_status velours_find_photos(const char* const* files_or_folders, size_t count, velours_bytes** found_paths);

/* Gives the photo's name, file and time. They are valid until `photo` is freed. Thread-safe. */
velours_status velours_photo_describe(const velours_photo* photo, const velours_photo_info** info);

/* Gives the name of the photo's camera, which is empty unless you gave one. In a summary or a step in sequence, every
 * photo has one, and has its time if its name or EXIF tells it. The name is valid until `photo` is freed.
 * Thread-safe. */
velours_status velours_photo_camera(const velours_photo* photo, const char** camera);

/* Fills your frame with upright RGB pixels in host memory, and decodes the photo if need be. The pixels are valid until
 * `photo` is freed. Thread-safe. */
velours_status velours_photo_pixels(const velours_photo* photo, velours_frame* frame);

/* ---- Values: the immutable things that steps give and take ---- */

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

/* What the step `track` knows of an instance's object, from this photo and the earlier ones. */
typedef struct velours_track {
  int64_t id; /* the same in every photo of the lot that shows the object; 0 if the instance has no track */
  int32_t sightings;
  const char* best_photo; /* the name of the photo with its best view */
  int32_t best_instance_id;
} velours_track;

/* The parts of a photo that a detector searches one by one. */
typedef struct velours_tiles {
  int32_t width, height; /* of the photo */
  const velours_rect* items;
  size_t count;
} velours_tiles;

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

/* Gives the name of the value's data type. It is valid until `value` is freed. Thread-safe. */
velours_status velours_value_type(const velours_value* value, const char** type);

/* Gives the instances in a value. Another type of value gives VELOURS_INVALID_ARGUMENT. They and their masks are valid
 * until `value` is freed. Thread-safe. */
velours_status velours_value_instances(const velours_value* value, const velours_instances** instances);

/* Gives an array with the track of each of the instances in a value, in their order. Another type of value gives
 * VELOURS_INVALID_ARGUMENT. It is valid until `value` is freed. Thread-safe. */
velours_status velours_value_tracks(const velours_value* value, const velours_track** tracks);

/* Gives the tiles in a value. Another type of value gives VELOURS_INVALID_ARGUMENT. They are valid until `value` is
 * freed. Thread-safe. */
velours_status velours_value_tiles(const velours_value* value, const velours_tiles** tiles);

/* Gives the crops in a value. Another type of value gives VELOURS_INVALID_ARGUMENT. They and their masks are valid
 * until `value` is freed. Thread-safe. */
velours_status velours_value_crops(const velours_value* value, const velours_crops** crops);

/* Gives a classifier's labels in a value. Another type of value gives VELOURS_INVALID_ARGUMENT. They are valid until
 * `value` is freed. Thread-safe. */
velours_status velours_value_labels(const velours_value* value, const velours_labels** labels);

/* Gives the composition in a value. Another type of value gives VELOURS_INVALID_ARGUMENT. The composition is valid
 * until `value` is freed. Thread-safe. */
velours_status velours_value_composition(const velours_value* value, const velours_composition** composition);

/* Gives the object in a value of your own data type. Another type of value gives VELOURS_INVALID_ARGUMENT. The object
 * is valid until `value` is freed. Thread-safe. */
velours_status velours_value_object(const velours_value* value, void** object);

/* Gives a value as JSON, if its type has any. A composition, time_slices or crop_tree is as in its step's JSON file, a
 * report_page has "title" and "html", tiles have "width", "height" and "tiles", and a frame_signature has "columns",
 * "rows", "luma" and "detail". The text is valid until `value` is freed. Thread-safe. */
velours_status velours_value_json(const velours_value* value, const char** json);

/* Gives the photo in a value. Another type of value gives VELOURS_INVALID_ARGUMENT. Free the photo with velours_free.
 * Thread-safe. */
velours_status velours_value_photo(const velours_value* value, velours_photo** photo);

/* Makes a value from a copy of the instances, whose masks it shares. Free it with velours_free. Thread-safe. */
velours_status velours_value_from_instances(const velours_instances* instances, velours_value** value);

/* The same with tracks, for a step in sequence. `tracks` has one entry for each instance. `best_photo` may be NULL.
 * Free the value with velours_free. Thread-safe. */
velours_status velours_value_from_tracked_instances(const velours_instances* instances, const velours_track* tracks,
                                                    velours_value** value);

/* Makes a value from a copy of the tiles. Free it with velours_free. Thread-safe. */
velours_status velours_value_from_tiles(const velours_tiles* tiles, velours_value** value);

/* Makes a value from a copy of the crops, whose masks it shares. Free it with velours_free. Thread-safe. */
velours_status velours_value_from_crops(const velours_crops* crops, velours_value** value);

/* Makes a value from a copy of the labels. Free it with velours_free. Thread-safe. */
velours_status velours_value_from_labels(const velours_labels* labels, velours_value** value);

/* Makes a value from a copy of the photo and its pixels. Free it with velours_free. Thread-safe. */
velours_status velours_value_from_photo(const velours_photo* photo, velours_value** value);

/* Makes instances for `glue` from a search of each tile. `found` has one entry for each tile, of the tile's size and in
 * its pixels. The instances get new ids. The step's output must provide the trait "in_tiles". Free the value with
 * velours_free. Thread-safe. */
velours_status velours_value_from_tile_instances(const velours_tiles* tiles, const velours_instances* found,
                                                 velours_value** value);

/* Makes a value of your own data type. On success it owns `object`, and `destroy`, which may be NULL, is called once by
 * the thread that lets go of the value last. Free the value with velours_free. Thread-safe. */
velours_status velours_value_from_object(const char* type, void* object, void (*destroy)(void* object),
                                         velours_value** value);

/* Makes an SVG picture of the photo with its instances outlined. Free it with velours_free. Thread-safe. */
velours_status velours_draw(const velours_photo* photo, const velours_value* instances, velours_bytes** svg);

/* ---- Label files ---- */

/* A data set's labels, of any kind that `velours labels` reads. */
typedef struct velours_label_file velours_label_file;

typedef struct velours_label_file_view {
  const char* const* classes;
  size_t class_count;
  const char* const* paths; /* of the photos, as the file spells them */
  size_t photo_count;
  size_t annotation_count;
  size_t box_only_count;      /* annotations without an outline, whose box stands for it */
  const char* const* remarks; /* sentences on what was left out */
  size_t remark_count;
} velours_label_file_view;

/* Reads a file or a folder of labels. Free the handle with velours_free. Thread-safe. */
velours_status velours_label_file_open(const char* file_or_folder, velours_label_file** labels);

/* Gives the file's classes and photos. They are valid until `labels` is freed. Thread-safe. */
velours_status velours_label_file_read(const velours_label_file* labels, const velours_label_file_view** view);

/* Gives a photo's labelled instances, and its index among the file's paths. If the file does not list the photo,
 * `instances` becomes NULL. It fails if the photo cannot be read, or was labelled at another size. Free the instances
 * with velours_free. Thread-safe. */
velours_status velours_label_file_find(const velours_label_file* labels, const velours_photo* photo, size_t* index,
                                       velours_value** instances);

/* Does what `velours labels` does, and gives a JSON object with the counts `photos`, `objects` and `boxes_only`, and
 * the `remarks` on what was left out. Free the JSON with velours_free. Thread-safe. */
velours_status velours_convert_labels(const char* source, const char* photos, const char* coco_file,
                                      velours_bytes** json);

/* ---- Audits and corrections ----
 * Each takes a job's folder, and works while the job runs. The job's figures follow at its next run. Each gives JSON,
 * to be freed with velours_free. All are thread-safe. */

/* Does what `velours audit` does. With `photos` 0 it draws as many as might settle the verdict. The JSON object has the
 * counts `photos` and `objects`, the `labels` file, and `remarks`. */
velours_status velours_audit(const char* job_folder, size_t photos, const char* out_folder, velours_bytes** json);

/* Does what `velours pick` does for so many photos, and gives the same JSON object. */
velours_status velours_pick_photos(const char* job_folder, size_t photos, const char* out_folder, velours_bytes** json);

/* Does what `velours training-set` does, and gives the same JSON object. */
velours_status velours_export_training_set(const char* job_folder, const char* out_folder, velours_bytes** json);

/* Gives a photo's objects as a JSON list. Each has its `id`, `class`, `score`, `box` and whether it is `corrected`. */
velours_status velours_list_objects(const char* job_folder, const char* photo, velours_bytes** json);

/* Gives the object of that id another class, or removes it if `class_name` is NULL. `who` may be NULL for the user that
 * runs the process. The JSON object is the correction: its `number`, `photo`, `object`, the classes `from` and `to`,
 * `who`, `when`, `undone_by` and `undone_when`. */
velours_status velours_correct_object(const char* job_folder, const char* photo, int32_t object, const char* class_name,
                                      const char* who, velours_bytes** json);

/* Adds an object, and gives the correction. `outline` has an x and a y for each of `point_count` points, in the photo's
 * pixels: a polygon, or two corners of a box. */
velours_status velours_add_object(const char* job_folder, const char* photo, const char* class_name,
                                  const double* outline, size_t point_count, const char* who, velours_bytes** json);

/* Undoes the correction of that number, and gives it. It fails if it is undone already. */
velours_status velours_undo_correction(const char* job_folder, int64_t number, const char* who, velours_bytes** json);

/* Gives all the job's corrections as a JSON list, with those that were undone. */
velours_status velours_list_corrections(const char* job_folder, velours_bytes** json);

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
  /* Makes the state of one step in one session; for a summary, in one lot; in sequence, for one camera in one lot. If
   * NULL, the state is `user`. */
  velours_status (*open)(void* user, velours_call* call, void** state);
  /* For each photo. A step sets its outputs here, unless it is a summary. A per-photo step that fails spoils that photo
   * alone. Any other is left out of the lot's results with the steps that read it, and stops a job. */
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

/* Makes a registry with the built-in steps and data types. Free it with velours_free. Thread-safe. */
velours_status velours_registry_new(velours_registry** registry);

/* Adds a data type of yours. The callbacks are copied; if they are NULL, a job does not store the type's values. `user`
 * must outlive every pipeline and session made with this registry, and sessions on several threads call back at the
 * same time. No other thread may use `registry` meanwhile. */
velours_status velours_registry_add_type(velours_registry* registry, const char* name, const char* help,
                                         const velours_type_callbacks* callbacks, void* user);

/* Adds a step type of yours. The schema and the callbacks are copied. `user` must outlive every pipeline and session
 * made with this registry, and sessions on several threads call back at the same time. No other thread may use
 * `registry` meanwhile. */
velours_status velours_registry_add_step(velours_registry* registry, const velours_schema* schema,
                                         const velours_step_callbacks* callbacks, void* user);

/* A step type of yours that declares more than a velours_schema can. */
typedef struct velours_step_type velours_step_type;

/* Makes a step type from the arguments of velours_registry_add_step, so that you can declare more before you add it.
 * Free it with velours_free. Thread-safe. */
velours_status velours_step_type_new(const velours_schema* schema, const velours_step_callbacks* callbacks, void* user,
                                     velours_step_type** type);

/* Makes the step see each camera's photos in the order of their times. `open` then makes a state for each camera in
 * each lot, and `process` sets outputs that only summaries and other steps in sequence can read. A job replays the step
 * as it does a summary. No other thread may use `type` meanwhile. */
velours_status velours_step_type_set_in_sequence(velours_step_type* type);

/* Gives a per-photo step a callback that says, before each `process`, how much more memory that will take on the device
 * of velours_call_device. The callback may read the inputs, and may be called again with smaller batch sizes. No other
 * thread may use `type` meanwhile. */
velours_status velours_step_type_set_memory_need(velours_step_type* type,
                                                 velours_status (*bytes_needed)(void* state, velours_call* call,
                                                                                int64_t* bytes));

/* Makes the check refuse to wire values without the trait to this input. A trait is any name: one of docs/steps.md,
 * such as "disjoint", or your own. No other thread may use `type` meanwhile. */
velours_status velours_step_type_require_trait(velours_step_type* type, const char* input, const char* trait);

/* Declares that the values of this output have the trait. No other thread may use `type` meanwhile. */
velours_status velours_step_type_provide_trait(velours_step_type* type, const char* output, const char* trait);

/* Adds a copy of the step type. No other thread may use `registry` meanwhile. */
velours_status velours_registry_add_step_type(velours_registry* registry, const velours_step_type* type);

/* Lists the schemas of the registry's step types. They are valid until a step is added or `registry` is freed.
 * Thread-safe. */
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

/* Gives a parameter as a number, or NaN if it has no value. Call it only in a step's callback, on that callback's
 * thread. */
velours_status velours_call_number(const velours_call* call, const char* param, double* number);

/* Gives a parameter as text, or NULL if it has no value. The text is valid until the callback returns. Call it only in
 * a step's callback, on that callback's thread. */
velours_status velours_call_text(const velours_call* call, const char* param, const char** text);

/* Gives all parameters as a JSON object. The text is valid until the callback returns. Call it only in a step's
 * callback, on that callback's thread. */
velours_status velours_call_params_json(const velours_call* call, const char** json);

/* Gives the classes of the values that are wired to an input, and whether they are disjoint. The struct is valid until
 * the callback returns. Call it only in `check`, on that callback's thread. */
velours_status velours_call_traits(velours_call* call, const char* input, const velours_traits** traits);

/* Declares an output's classes, and whether it is disjoint. An output that you do not declare has the classes of the
 * first input of its type, and is not disjoint. Call it only in `check`, on that callback's thread. */
velours_status velours_call_declare(velours_call* call, const char* output, const velours_traits* traits);

/* Reports a mistake in the pipeline, at the line of `param`, or of the step if that is NULL. Call it only in `check`,
 * on that callback's thread. */
velours_status velours_call_report(velours_call* call, const char* param, const char* mistake);

/* Says whether the values that are wired to an input have the trait. Call it only in `check`, on that callback's
 * thread. */
velours_status velours_call_has_trait(const velours_call* call, const char* input, const char* trait, int32_t* has);

/* Tells jobs how the plant dates its photos and cuts its time, as a time_split step does. A watch then closes those
 * days or lots. The rules are a YAML map of time_split's parameters, and mistakes in them are the pipeline's. Call it
 * only in `check`, on that callback's thread. */
velours_status velours_call_slice_time(velours_call* call, const char* rules_yaml);

/* Gives the device on which a per-photo step is to work now: "cpu" or "cuda:N". The text is valid until the callback
 * returns. Call it only in `process` or `bytes_needed`, on that callback's thread. */
velours_status velours_call_device(const velours_call* call, const char** device);

/* Gives the number of items that a per-photo step is to work on at a time: `usual`, or fewer while memory is short.
 * Call it only in `process` or `bytes_needed`, on that callback's thread. */
velours_status velours_call_batch_size(velours_call* call, size_t usual, size_t* size);

/* Gives the number of values that an input has. Call it only in `process`, `bytes_needed` or `finish`, on that
 * callback's thread. */
velours_status velours_call_input_count(const velours_call* call, const char* input, size_t* count);

/* Gives one of an input's values. Free it with velours_free. Call it only in `process`, `bytes_needed` or `finish`, on
 * that callback's thread. */
velours_status velours_call_input(const velours_call* call, const char* input, size_t index, velours_value** value);

/* Sets an output. You still free your handle of the value. Call it only in `process`, or in a summary's `finish`, on
 * that callback's thread. */
velours_status velours_call_output(velours_call* call, const char* output, const velours_value* value);

/* Adds a sentence to the results' warnings. Call it only in `process`, or in a summary's `finish`, on that callback's
 * thread. */
velours_status velours_call_warn(velours_call* call, const char* warning);

/* Gives the lot's photos that were done and that failed. The struct is valid until the callback returns. Call it only
 * in `finish`, on that callback's thread. */
velours_status velours_call_lot(const velours_call* call, const velours_lot** lot);

/* Gives the day or lot that a watch has closed, or an empty text, and whether this is only a watch's refresh, from
 * which nothing is to be sent. The text is valid until the callback returns. Call it only in `finish`, on that
 * callback's thread. */
velours_status velours_call_period(const velours_call* call, const char** period, int32_t* is_open);

/* Gives the verdict with which a watch had closed this day or lot before, if that was another. Otherwise the text is
 * empty. It is valid until the callback returns. Call it only in `finish`, on that callback's thread. */
velours_status velours_call_earlier_verdict(const velours_call* call, const char** verdict);

/* Writes a whole file into the session's folder, or nothing if there is no folder. Call it only in a summary's
 * callback, on that callback's thread. */
velours_status velours_call_write_file(velours_call* call, const char* name, const void* data, size_t size);

/* ---- Pipelines ---- */

/* A pipeline as written, not yet checked. */
typedef struct velours_spec velours_spec;

/* Makes a spec without steps. Free it with velours_free. Thread-safe. */
velours_status velours_spec_new(velours_spec** spec);

/* Reads a spec from a YAML file. Free the spec with velours_free. Thread-safe. */
velours_status velours_spec_from_file(const char* file, velours_spec** spec);

/* Reads a spec from YAML text. Messages name `file`, which may be NULL, and paths are relative to its folder. Free the
 * spec with velours_free. Thread-safe. */
velours_status velours_spec_from_yaml(const char* yaml, const char* file, velours_spec** spec);

/* Adds a step of a type. What is wrong with a type, wire or parameter shows when the pipeline is checked. No other
 * thread may use `spec` meanwhile. */
velours_status velours_spec_add_step(velours_spec* spec, const char* step, const char* type);

/* Wires an input to a source, which is STEP or STEP.OUTPUT. Call it again to give the input several. No other thread
 * may use `spec` meanwhile. */
velours_status velours_spec_connect(velours_spec* spec, const char* step, const char* input, const char* source);

/* Sets a step's parameter to a text. No other thread may use `spec` meanwhile. */
velours_status velours_spec_set_text(velours_spec* spec, const char* step, const char* param, const char* text);

/* Sets a step's parameter to a number. No other thread may use `spec` meanwhile. */
velours_status velours_spec_set_number(velours_spec* spec, const char* step, const char* param, double number);

/* Sets a step's parameter to any YAML value. No other thread may use `spec` meanwhile. */
velours_status velours_spec_set_yaml(velours_spec* spec, const char* step, const char* param, const char* yaml);

/* Applies STEP.PARAM=VALUE, as the command's --set does. No other thread may use `spec` meanwhile. */
velours_status velours_spec_override(velours_spec* spec, const char* assignment);

/* A checked, immutable pipeline with its models loaded. */
typedef struct velours_pipeline velours_pipeline;

typedef struct velours_output {
  const char* name; /* STEP.OUTPUT */
  const char* type;
  int32_t of_lot;
  velours_traits traits;
} velours_output;

/* Checks a spec and loads its models. A NULL registry stands for the built-in one. Free the pipeline with velours_free.
 * Thread-safe. */
velours_status velours_pipeline_new(const velours_spec* spec, const velours_registry* registry,
                                    velours_pipeline** pipeline);

/* Lists the steps' outputs, in the order in which the steps run. The list is valid until `pipeline` is freed.
 * Thread-safe. */
velours_status velours_pipeline_outputs(const velours_pipeline* pipeline, const velours_output** outputs,
                                        size_t* count);

/* ---- Options for sessions and jobs ---- */

typedef struct velours_options velours_options;

enum { VELOURS_LOG_DEBUG = 0, VELOURS_LOG_INFO = 1, VELOURS_LOG_WARNING = 2 };

/* Makes options with the defaults. Free them with velours_free. Thread-safe. */
velours_status velours_options_new(velours_options** options);

/* Chooses "auto", "cpu", "cuda" or "cuda:N". No other thread may use `options` meanwhile. */
velours_status velours_options_set_device(velours_options* options, const char* device);

/* Sets the callback that hears the log, or none for NULL. `user` must outlive the sessions and jobs that get these
 * options. No other thread may use `options` meanwhile. */
velours_status velours_options_set_log(velours_options* options,
                                       void (*log)(void* user, int32_t level, const char* message), void* user);

/* Sets the most bytes that the whole process may hold on the device that runs the models. The default, 0, stands for
 * what is free. No other thread may use `options` meanwhile. */
velours_status velours_options_set_memory(velours_options* options, int64_t bytes);

/* Sets how long a step waits for a full GPU before it moves to the CPU or gives up. The default is 30,000. No other
 * thread may use `options` meanwhile. */
velours_status velours_options_set_gpu_wait(velours_options* options, int32_t milliseconds);

/* Sets where a session's summaries write their files. Without a folder, they write nothing. No other thread may use
 * `options` meanwhile. */
velours_status velours_options_set_folder(velours_options* options, const char* folder);

/* Makes a job forget its folder's record and begin again. No other thread may use `options` meanwhile. */
velours_status velours_options_set_restart(velours_options* options, int32_t restart);

/* Sets the callback that hears a job's progress, or none for NULL. Of `total` photos, `to_do` were new, changed or
 * failed, and `worked` of those are through. `user` must outlive the job. No other thread may use `options`
 * meanwhile. */
velours_status velours_options_set_progress(velours_options* options,
                                            void (*progress)(void* user, size_t worked, size_t to_do, size_t total),
                                            void* user);

/* Sets the callback that a job asks, before each photo and after the last, whether to stop. NULL means none. `user`
 * must outlive the job. No other thread may use `options` meanwhile. */
velours_status velours_options_set_cancel(velours_options* options, int32_t (*cancelled)(void* user), void* user);

/* Sets the file in which a job keeps counters for Prometheus. No other thread may use `options` meanwhile. */
velours_status velours_options_set_metrics(velours_options* options, const char* file);

/* Sets a watch's `--keep-days`, where 0 keeps all results, and its `--keep-frames`. No other thread may use `options`
 * meanwhile. */
velours_status velours_options_set_keeping(velours_options* options, double days, double frame_days);

/* Sets the seconds between the frames that a job takes from a video, or 0 to pick them by the belt's motion, and the
 * time at which the video starts, which may be NULL. No other thread may use `options` meanwhile. */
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

/* Makes a session, which runs the pipeline on the photos that you give it. `options` may be NULL. Free the session with
 * velours_free. Thread-safe. */
velours_status velours_session_new(const velours_pipeline* pipeline, const velours_options* options,
                                   velours_session** session);

/* Runs the steps on a photo, adds it to the lot, and gives the outputs of the per-photo steps and of those in sequence.
 * Free the results with velours_free, or pass NULL for none. One thread at a time may use `session`: a call that finds
 * it busy gives VELOURS_INVALID_ARGUMENT. */
velours_status velours_session_process(velours_session* session, const velours_photo* photo, velours_results** results);

/* Ends the lot, and gives the summaries' outputs. The next photo begins a new lot. Free the results with velours_free,
 * or pass NULL for none. One thread at a time may use `session`: a call that finds it busy gives
 * VELOURS_INVALID_ARGUMENT. */
velours_status velours_session_finish(velours_session* session, velours_results** results);

/* Does what velours_session_process does, when you already have the photos of the next calls. A detector may then work
 * on those of one size together, and a GPU takes in the next ones meanwhile; 7 are enough. Their pixels must stay as
 * they are until their own calls. Free the results with velours_free. One thread at a time may use `session`. */
velours_status velours_session_process_ahead(velours_session* session, const velours_photo* photo,
                                             const velours_photo* const* upcoming, size_t count,
                                             velours_results** results);

/* Gives "cpu" or "cuda:N". Under "auto", the answer changes while the GPU is full, so the text is valid until the
 * session's next call. No other thread may use `session` meanwhile. */
velours_status velours_session_device(const velours_session* session, const char** device);

/* Gives the names of the results, and their warnings. They are valid until `results` is freed. Thread-safe. */
velours_status velours_results_read(const velours_results* results, const velours_results_view** view);

/* Gives one result. `name` is STEP.OUTPUT, or STEP if that has one output. Free the value with velours_free.
 * Thread-safe. */
velours_status velours_results_get(const velours_results* results, const char* name, velours_value** value);

/* Does what `velours plan` does, and gives its figures as JSON. `file` and `options` may be NULL. Free the JSON with
 * velours_free. Thread-safe. */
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

/* Does what `velours run` does. Photos that fail are in the job's lot, and the status is still VELOURS_OK. After any
 * other status the finished photos are kept. A mail that was not sent gives VELOURS_ERROR once all else is done, and
 * velours_job_open then has the results. `options` and `job` may be NULL. Free the job with velours_free.
 * Thread-safe. */
velours_status velours_job_run(const velours_pipeline* pipeline, const char* const* files_or_folders, size_t count,
                               const char* folder, const velours_options* options, velours_job** job);

/* Does what `velours run --watch` does, until the options' `cancelled` says so, and then gives VELOURS_OK. `job` may be
 * NULL. Free the job with velours_free. Thread-safe. */
velours_status velours_job_watch(const velours_pipeline* pipeline, const char* const* photo_folders, size_t count,
                                 const char* folder, double refresh_seconds, double grace_seconds,
                                 const velours_options* options, velours_job** job);

/* Does what `velours merge` does, with the statuses of velours_job_run. `options` and `job` may be NULL. Free the job
 * with velours_free. Thread-safe. */
velours_status velours_job_merge(const velours_pipeline* pipeline, const char* const* job_folders, size_t count,
                                 const char* folder, const velours_options* options, velours_job** job);

/* Reads a job's folder, as `velours status` does. A NULL registry stands for the built-in one. Free the job with
 * velours_free. Thread-safe. */
velours_status velours_job_open(const char* folder, const velours_registry* registry, velours_job** job);

/* Gives the job's state, lot and summaries. They are valid until `job` is freed. Thread-safe. */
velours_status velours_job_read(const velours_job* job, const velours_job_view** view);

/* Gives what `velours status --json` prints. `lot` names a lot or day, and may be NULL. Free the JSON with
 * velours_free. Thread-safe. */
velours_status velours_line_status(const char* job_folder, const char* lot, velours_bytes** json);

/* Gives the job's lots, shifts and days with their verdicts, the newest first. Free the JSON with velours_free.
 * Thread-safe. */
velours_status velours_line_history(const char* job_folder, velours_bytes** json);

/* Opens a lot now and closes the one that is open, in a job with `lots_by_request`. Each field, such as the supplier,
 * has a name and a value. Gives the lot. Free the JSON with velours_free. Thread-safe. */
velours_status velours_line_open_lot(const char* job_folder, const char* id, const char* const* field_names,
                                     const char* const* field_values, size_t field_count, velours_bytes** json);

/* Closes the lot with this id now, or the open one if `id` is NULL. Gives the lot. Free the JSON with velours_free.
 * Thread-safe. */
velours_status velours_line_close_lot(const char* job_folder, const char* id, velours_bytes** json);

/* Does what `velours evaluate` does, and gives the JSON that it writes. `step`, `rest` and `out_folder` may be NULL.
 * Free the JSON with velours_free. Thread-safe. */
velours_status velours_evaluate(const char* job_folder, const char* labels, const char* step, double min_score,
                                const char* const* ignore, size_t ignore_count, const char* rest,
                                const char* out_folder, velours_bytes** json);

enum { VELOURS_CROWDS_UNSTATED = 0, VELOURS_CROWDS_ARE_OBJECTS = 1, VELOURS_CROWDS_ARE_IGNORED = 2 };

/* Says what an evaluation takes annotations with iscrowd for. No other thread may use `options` meanwhile. */
velours_status velours_options_set_crowds(velours_options* options, int32_t crowds);

/* Has an evaluation rename a class, whether it is the labels' or the job's. Call it once for each class. No other
 * thread may use `options` meanwhile. */
velours_status velours_options_map_class(velours_options* options, const char* name, const char* new_name);

/* The same as velours_evaluate, with the crowds and the class names of `options`, which may be NULL. Free the JSON with
 * velours_free. Thread-safe. */
velours_status velours_evaluate_with(const char* job_folder, const char* labels, const char* step, double min_score,
                                     const char* const* ignore, size_t ignore_count, const char* rest,
                                     const char* out_folder, const velours_options* options, velours_bytes** json);

/* Does what `velours tune` does, and gives its figures as JSON. `precision` is "bf16", "int8", or NULL for the fastest
 * that agrees. `tolerance` is how far a share may move; the command's default is 0.002. `registry` and `options` may be
 * NULL. Progress starts again for each trial, and the log hears how each one went. If it is cancelled, it writes
 * nothing and returns VELOURS_CANCELLED. Free the JSON with velours_free. Thread-safe. */
velours_status velours_tune(const velours_spec* spec, const velours_registry* registry,
                            const char* const* files_or_folders, size_t count, const char* out_file,
                            const char* precision, double tolerance, const velours_options* options,
                            velours_bytes** json);

/* ---- Workers: a job's photos done in other processes, by a scheduler of the host's ---- */

/* The photos that a job lacks. It is valid inside the scheduler's callback, on its thread. */
typedef struct velours_dispatch velours_dispatch;
typedef struct velours_worker velours_worker;

/* Has a job's photos done elsewhere. The job calls `schedule` once, which takes orders from the dispatch, has workers
 * answer them, and delivers the answers. NULL turns it off. `user` must outlive the job. No other thread may use
 * `options` meanwhile. */
velours_status velours_options_set_scheduler(velours_options* options,
                                             velours_status (*schedule)(void* user, velours_dispatch* dispatch),
                                             void* user);

/* Gives an order, which asks a worker to process up to so many photos. It is empty after the last, and may hold URLs'
 * credentials. Free it with velours_free. Call it only in `schedule`, on that callback's thread. */
velours_status velours_dispatch_next_order(velours_dispatch* dispatch, size_t photos, velours_bytes** order);

/* Stores a worker's answer. Answers may come in any order, and more than once. Call it only in `schedule`, on that
 * callback's thread. */
velours_status velours_dispatch_deliver(velours_dispatch* dispatch, const void* answer, size_t size);

/* Makes a worker, which is a session of the spec's per-photo steps. `registry` and `options` may be NULL. Free the
 * worker with velours_free. Thread-safe. */
velours_status velours_worker_new(const velours_spec* spec, const velours_registry* registry,
                                  const velours_options* options, velours_worker** worker);

/* Processes the photos of an order, and gives the answer for velours_dispatch_deliver. Free the answer with
 * velours_free. No other thread may use `worker` meanwhile. */
velours_status velours_worker_work(velours_worker* worker, const void* order, size_t size, velours_bytes** answer);

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop

#endif
