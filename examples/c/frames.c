/* Feeds frames from memory through a session, with no folder or database.
 *
 *   ffmpeg -i belt.mp4 -f rawvideo -pix_fmt rgb24 - | frames belt.yaml 1920 1080
 *
 * It prints a line for each object of the step "unique", then the composition of the step "shares".
 */
#include <stdio.h>
#include <stdlib.h>
#include <velours.h>

static void must(velours_status status) {
  if (status == VELOURS_OK) return;
  fprintf(stderr, "%s\n", velours_last_error());
  exit(EXIT_FAILURE);
}

static void print_objects(long frame_number, const velours_results* results) {
  velours_value* value;
  const velours_instances* instances;
  must(velours_results_get(results, "unique", &value));
  must(velours_value_instances(value, &instances));
  for (size_t i = 0; i < instances->count; ++i) {
    const velours_instance* object = &instances->items[i];
    const velours_box box = object->box;
    const char* rle;
    must(velours_mask_coco_string(object->mask, &rle));
    printf("%ld %s %.9g %.9g %.9g %.9g %.9g %s\n", frame_number, object->class_name, object->score, box.x0, box.y0,
           box.x1, box.y1, rle);
  }
  velours_free(value);
}

static void print_composition(const velours_results* lot) {
  velours_value* value;
  const velours_composition* composition;
  must(velours_results_get(lot, "shares", &value));
  must(velours_value_composition(value, &composition));
  fputs(composition->json, stdout);
  velours_free(value);
}

int main(int count, char** words) {
  const int32_t width = count == 4 ? (int32_t)strtol(words[2], NULL, 10) : 0;
  const int32_t height = count == 4 ? (int32_t)strtol(words[3], NULL, 10) : 0;
  if (width <= 0 || height <= 0) must(velours_fail(VELOURS_ERROR, "usage: frames PIPELINE WIDTH HEIGHT < RGB_FRAMES"));

  velours_spec* spec;
  velours_pipeline* pipeline;
  velours_session* session;
  must(velours_spec_from_file(words[1], &spec));
  must(velours_pipeline_new(spec, NULL, &pipeline));
  must(velours_session_new(pipeline, NULL, &session));
  velours_free(spec);
  velours_free(pipeline);

  const size_t frame_bytes = (size_t)width * height * 3;
  uint8_t* pixels = malloc(frame_bytes);
  if (pixels == NULL) must(velours_fail(VELOURS_OUT_OF_MEMORY, "a frame does not fit in memory"));
  const velours_frame frame = {pixels, width, height, (int64_t)width * 3, VELOURS_RGB};
  velours_results* results;
  for (long number = 1; fread(pixels, frame_bytes, 1, stdin) == 1; ++number) {
    velours_photo* photo;
    must(velours_photo_from_pixels(&frame, NULL, NULL, &photo));
    if (velours_session_process(session, photo, &results) == VELOURS_OK) {
      print_objects(number, results);
      velours_free(results);
    } else {
      fprintf(stderr, "frame %ld: %s\n", number, velours_last_error()); /* the session goes on */
    }
    velours_free(photo);
  }
  free(pixels);

  must(velours_session_finish(session, &results));
  print_composition(results);
  velours_free(results);
  velours_free(session);
  return EXIT_SUCCESS;
}
