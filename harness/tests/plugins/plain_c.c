/* A plugin in C, against abi.h alone. The environment can make it declare something wrong. */
#include <stdlib.h>

#include <ulpfuzz/abi.h>

static int32_t add(void* user, const ulpfuzz_call* call) {
  const uint8_t* a = call->inputs[0]->data;
  const uint8_t* b = call->inputs[1]->data;
  uint8_t* out = call->outputs[0]->data;
  (void)user;
  for (int64_t i = 0; i < call->outputs[0]->shape[0]; ++i) {
    out[i] = (uint8_t)(a[i] + b[i]);
  }
  return ULPFUZZ_OK;
}

static const ulpfuzz_typing u8 = {.size = sizeof u8, .dtype = ULPFUZZ_U8};
static const ulpfuzz_typing* const typings[] = {&u8};
static const ulpfuzz_domain vectors = {.size = sizeof vectors,
                                       .flags = ULPFUZZ_SAME_SHAPES_ONLY | ULPFUZZ_IN_PLACE,
                                       .min_rank = 1,
                                       .max_rank = 1,
                                       .multiple_of = 1,
                                       .alignment = 16};
static ulpfuzz_target target = {.size = sizeof target,
                                .device = ULPFUZZ_DEVICE_CPU,
                                .name = "add/plain_c",
                                .typing_count = 1,
                                .typings = typings,
                                .domain = &vectors,
                                .run = add};
static const ulpfuzz_target* const targets[] = {&target};
static ulpfuzz_plugin plugin = {ULPFUZZ_ABI_VERSION, sizeof plugin, 1, targets, "plain C 1.0"};

const ulpfuzz_plugin* ulpfuzz_describe_plugin(void) {
  const char* name = getenv("PLAIN_C_NAME");
  target.name = name != NULL ? name : target.name;
  plugin.abi_version += getenv("PLAIN_C_NEWER") != NULL ? 1 : 0;
  return &plugin;
}
