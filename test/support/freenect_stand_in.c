/* The calls of libfreenect that the Kinect node makes, with the faults that fakenect lacks.
   OPENINGS has a letter for each attempt to connect, and the last one repeats:
   a: absent from the bus    f: fails to open    u: unplugged once started
   c: sends colour alone     d: depth alone      s: silent                   w: works */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef void (*callback)(void *device, void *pixels, uint32_t ticks);

static callback on_video, on_depth;
static unsigned char pixels[640 * 480 * 3];
static uint32_t ticks;
static size_t attempts;
static char state;
static int contexts, devices; /* a real Kinect that was not let go will not open again */

int freenect_init(void **context, void *usb) {
  const char *openings = getenv("OPENINGS");
  if (attempts < strlen(openings)) state = openings[attempts++];
  if (contexts++) abort();
  *context = pixels;
  return 0;
}

int freenect_open_device(void *context, void **device, int index) {
  if (state == 'f') return -1;
  if (devices++) abort();
  *device = pixels;
  return 0;
}

int freenect_process_events_timeout(void *context, void *timeout) {
  usleep(33333);
  ticks += 2000000;
  if (state == 'w' || state == 'c') on_video(NULL, pixels, ticks);
  if (state == 'w' || state == 'd') on_depth(NULL, pixels, ticks);
  return state == 'u' ? -1 : 0;
}

int freenect_num_devices() { return state != 'a'; }
int freenect_close_device() { return --devices; }
int freenect_shutdown() { return --contexts; }
void freenect_set_video_callback(void *device, callback on) { on_video = on; }
void freenect_set_depth_callback(void *device, callback on) { on_depth = on; }
void freenect_select_subdevices() {}
int freenect_set_video_mode() { return 0; }
int freenect_set_depth_mode() { return 0; }
int freenect_start_video() { return 0; }
int freenect_start_depth() { return 0; }
int freenect_stop_video() { return 0; }
int freenect_stop_depth() { return 0; }
