/* Names for the compiler features that the whole tree uses. */
#pragma once

#include <stdint.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF(fmt, first) __attribute__((format(printf, fmt, first)))
#define NEVER_NULL __attribute__((returns_nonnull))
#define UNUSED __attribute__((unused))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Declares an owning pointer; type_cleanup() runs on every way out of the scope. */
#define OWNED(type) __attribute__((cleanup(type##_cleanup))) struct type *
/* The same for a struct held by value, with type_clear(). It must start zeroed. */
#define SCOPED(type) __attribute__((cleanup(type##_clear))) struct type
/* Moves a pointer out of its owning variable. */
#define TAKE(pointer)                                                                              \
	({                                                                                         \
		__auto_type taken_ = (pointer);                                                    \
		(pointer) = NULL;                                                                  \
		taken_;                                                                            \
	})

#define SWAP(a, b)                                                                                 \
	({                                                                                         \
		__auto_type swapped_ = (a);                                                        \
		(a) = (b);                                                                         \
		(void)((b) = swapped_);                                                            \
	})

/* Four integers to work on at once. It may lie wherever one integer may. */
typedef uint64_t u64x4 __attribute__((vector_size(32), aligned(8)));

/* Four of the eight integers of two of those, by their places. */
#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (u64x4){ __VA_ARGS__ })
#endif

/* Builds a hot loop twice; the loader picks the copy that suits the CPU. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORIZED
#endif
