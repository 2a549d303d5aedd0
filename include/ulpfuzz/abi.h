/* The C interface between ulpfuzz and a plugin. C++ plugins use plugin.hpp, which wraps it.
 *
 * How it grows: a struct that starts with `size` may gain members at its end, where zero means
 * "as before"; a reader uses only what `size` covers. Enumerations may gain values. Anything else
 * raises ULPFUZZ_ABI_VERSION. Structs that grow are never held in arrays, only pointed to. */
#ifndef ULPFUZZ_ABI_H
#define ULPFUZZ_ABI_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ULPFUZZ_ABI_VERSION 1

enum {
  ULPFUZZ_F64,
  ULPFUZZ_F32,
  ULPFUZZ_F16,
  ULPFUZZ_BF16,
  ULPFUZZ_F8E4M3,
  ULPFUZZ_F8E5M2,
  ULPFUZZ_I8,
  ULPFUZZ_U8,
  ULPFUZZ_I32,
  ULPFUZZ_I64
};

enum { ULPFUZZ_DEVICE_CPU, ULPFUZZ_DEVICE_CUDA };

enum { ULPFUZZ_ROLE_IN = 1, ULPFUZZ_ROLE_OUT = 2, ULPFUZZ_ROLE_IN_OUT = 3 };

enum {
  ULPFUZZ_OK,
  ULPFUZZ_DECLINED,  /* The case is outside the target's domain: a skip. */
  ULPFUZZ_NO_MEMORY, /* A skip too. */
  ULPFUZZ_FAILED,    /* A finding. */
  /* The target has changed its setup, and wants the call repeated on fresh operands. A second such
   * answer in a row is a finding. */
  ULPFUZZ_CALL_AGAIN
};

typedef struct ulpfuzz_tensor {
  uint32_t size;
  int32_t dtype;
  int32_t role;
  int32_t rank;
  const char* name;
  void* data; /* The element at index 0. Null while a case is only offered. */
  const int64_t* shape;
  const int64_t* strides; /* In elements. */
} ulpfuzz_tensor;

/* `axis` is a list of ascending, non-negative integers. `ulpfuzz list` names the others. */
typedef struct ulpfuzz_attribute {
  uint32_t size;
  int32_t integer_count; /* 0 for a real attribute. */
  const char* name;
  const int64_t* integers;
  double real;
} ulpfuzz_attribute;

/* One GPU thread, as the cpu device runs it. */
typedef struct ulpfuzz_thread {
  uint32_t size;
  uint32_t thread[3];
  uint32_t block[3];
  uint32_t block_size[3];
  uint32_t grid_size[3];
  void* shared; /* The block's dynamic shared memory. */
  /* Waits for every thread of the block, all of which must come with the same source line. Gives
   * how many of them voted other than 0. */
  int32_t (*barrier)(struct ulpfuzz_thread* self, int32_t line, int32_t vote);
  /* Waits until the lanes in `mask` have come with the same mask, and gives the word that lane
   * `source` brought. With a `source` of ULPFUZZ_BALLOT, it gives the mask of those whose word is
   * not 0. */
  uint64_t (*exchange)(struct ulpfuzz_thread* self, uint64_t mask, uint64_t word, int32_t source);
  /* Fails the launch, and does not return. The text is copied. */
  void (*fail)(struct ulpfuzz_thread* self, const char* reason);
  /* Not 0 if the address is in the block's static or dynamic shared memory. */
  int32_t (*is_shared)(struct ulpfuzz_thread* self, const void* address);
  /* Lets other threads of the block run. A kernel may count down its polls (volatile reads, atomics
   * and fences) and its writes in the two members below, and call this when one is negative. The
   * call sets that member again. */
  void (*pause)(struct ulpfuzz_thread* self);
  int32_t polls_before_pause;
  int32_t writes_before_pause;
} ulpfuzz_thread;

enum { ULPFUZZ_BALLOT = -1 };

typedef struct ulpfuzz_launch {
  uint32_t size;
  uint32_t grid_size[3];
  uint32_t block_size[3];
  int32_t wave_width;
  int64_t shared_bytes;
  void (*body)(const void* closure, ulpfuzz_thread* thread);
  const void* closure;
  /* Gives the address of any thread-local variable of the plugin. All of them then count as static
   * shared memory, and are poisoned before each block. May be null. */
  void* (*thread_local_member)(void);
  int32_t early_returns; /* Not 0 if a barrier need not wait for threads that have returned. */
} ulpfuzz_launch;

typedef struct ulpfuzz_host {
  uint32_t size;
  void* context;
  /* Fenced and poisoned device memory that lasts until the call's work is done; null if none. */
  void* (*workspace)(void* context, int64_t bytes);
  /* Runs a kernel on the cpu device. Gives null, or why the launch failed. */
  const char* (*launch)(void* context, const ulpfuzz_launch* launch);
  /* Says why the target is about to give a status other than ULPFUZZ_OK, or why it may have left
   * an output unwritten. The text is copied. */
  void (*explain)(void* context, const char* reason);
  /* Hands over an output of a target with ULPFUZZ_OWN_OUTPUTS. The description is copied, and the
   * memory is judged where it lies. Any strides will do; another shape or dtype is a finding. */
  void (*deliver)(void* context, int32_t output, const ulpfuzz_tensor* tensor);
  /* Does nothing: every target must order its work on the call's stream. */
  void (*keeps_to_stream)(void* context);
} ulpfuzz_host;

/* Operands are in the order that `ulpfuzz list` gives. In place, an input and an output are both
 * ULPFUZZ_ROLE_IN_OUT and have the same data. */
typedef struct ulpfuzz_call {
  uint32_t size;
  int32_t input_count;
  int32_t output_count;
  int32_t attribute_count;
  const ulpfuzz_tensor* const* inputs;
  const ulpfuzz_tensor* const* outputs;
  const ulpfuzz_attribute* const* attributes;
  /* A cudaStream_t, which can differ from call to call. The inputs may still be on their way there.
   * Null on the cpu device, and for the default stream. */
  void* stream;
  const ulpfuzz_host* host;
  int32_t variant; /* Its place in the target's list; 0 if there is none. */
} ulpfuzz_call;

enum {
  ULPFUZZ_LAST_AXIS_ONLY = 1,
  ULPFUZZ_SAME_SHAPES_ONLY = 2,
  ULPFUZZ_SEVERAL_AXES = 4,
  ULPFUZZ_STRIDES = 8,
  ULPFUZZ_NEGATIVE_STRIDES = 16,
  ULPFUZZ_OFFSETS = 32,
  ULPFUZZ_EMPTY = 64,
  ULPFUZZ_IN_PLACE = 128
};

/* domain.hpp explains the members. */
typedef struct ulpfuzz_domain {
  uint32_t size;
  uint32_t flags;
  int32_t min_rank;
  int32_t max_rank;
  int64_t multiple_of;
  int64_t max_elements;
  int32_t alignment;
} ulpfuzz_domain;

enum {
  ULPFUZZ_FLUSH_SUBNORMALS = 1,
  ULPFUZZ_FULL_RANGE = 2,
  ULPFUZZ_SIGNED_ZEROS = 4,
  ULPFUZZ_DETERMINISTIC = 8,
  ULPFUZZ_FIRST_OF_TIES = 16,
  ULPFUZZ_STOCHASTIC = 32
};

/* budget.hpp explains the members, and numbers the values of `growth` and `narrow`. */
typedef struct ulpfuzz_budget {
  uint32_t size;
  uint32_t flags;
  int32_t growth;
  int32_t narrow;
  double ulps;
  double slack;
  double steps;
  double max_ulp;
  double max_rel;
  double max_abs;
} ulpfuzz_budget;

/* The first input's dtype, and the operands that do not simply follow it. */
typedef struct ulpfuzz_typing {
  uint32_t size;
  int32_t dtype;
  int32_t exception_count;
  const char* const* exception_names;
  const int32_t* exception_dtypes;
  /* Why this machine or its libraries cannot run the typing, which is then skipped. May be null. */
  const char* unavailable;
} ulpfuzz_typing;

enum {
  ULPFUZZ_OWN_OUTPUTS = 1,    /* The call's outputs have no data; the target delivers its own. */
  ULPFUZZ_COMPILES = 2,       /* The first call of each shape may compile or autotune. */
  ULPFUZZ_DEFAULT_STREAM = 4, /* It works on the default stream, and is called on that one. */
  /* What it delivers stays valid through later runs, until `release`. Two runs that deliver the
   * same memory are then a finding. */
  ULPFUZZ_LASTING_OUTPUTS = 8,
  /* Nobody can write to what it delivers, so an output may be a view of any input. */
  ULPFUZZ_IMMUTABLE_OUTPUTS = 16
};

typedef struct ulpfuzz_target {
  uint32_t size;
  int32_t device;
  const char* name; /* "op/implementation" */
  int32_t typing_count;
  const ulpfuzz_typing* const* typings;
  const ulpfuzz_domain* domain; /* Null for the default. */
  const ulpfuzz_budget* budget; /* Null for the default. */
  void* user;
  /* Offers a case before any memory is set aside for it. May be null. Gives a status. */
  int32_t (*offer)(void* user, const ulpfuzz_call* call);
  /* Runs a case. Work may still be under way on the stream when it gives its status. */
  int32_t (*run)(void* user, const ulpfuzz_call* call);
  uint32_t flags;
  int32_t max_shapes; /* Planned cases repeat this many shapes; 0 sets no limit. */
  int32_t variant_count;
  const char* const* variants; /* Names of lower-case letters, digits and _ . : , + - */
  /* What has been delivered so far is no longer needed. May be null. */
  void (*release)(void* user);
  int32_t wave_width; /* That its kernels were built for on the cpu device; 0 if it has none. */
  const char* tags;   /* Words, which `list` shows and `selftest` reads. May be null. */
  /* Words, in the order that it takes them: a name, or `name:dtype`. May be null. */
  const char* optional_outputs;
  /* The attributes that it takes at one value only, as words of a case line. A bare name stands for
   * the default. May be null. */
  const char* fixed;
  /* The names of the inputs that it may destroy or deliver as outputs, as words. May be null. */
  const char* overwrites;
  /* The values that it takes, as words: `finite`, `ordinary`, `positive` or `LEAST..MOST` for every
   * input, or one of those after `NAME=` for that input. May be null. */
  const char* values;
  /* The extents that it takes, as words such as `d=64,128` and `n=8..8192:8`, which is every eighth
   * number from 8 to 8192. May be null. */
  const char* dims;
} ulpfuzz_target;

typedef struct ulpfuzz_plugin {
  uint32_t abi_version; /* First in every version. */
  uint32_t size;
  int32_t target_count;
  const ulpfuzz_target* const* targets;
  const char* versions; /* Of the libraries under test, for reports. May be null. */
  /* Ops of its own, each a traced formula in the text that docs/formulas.md gives. */
  int32_t op_count;
  const char* const* ops;
} ulpfuzz_plugin;

/* A plugin exports one function of this type, named ulpfuzz_describe_plugin. All that it points
 * to lasts until the process ends. */
typedef const ulpfuzz_plugin* (*ulpfuzz_plugin_entry)(void);

#ifdef __cplusplus
}
#endif

#endif
