#include "record/kernel/switch/offsets.h"

#include <bpf/btf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/linux.h"

enum kernel_struct { TASK, PID, MM, CSS_SET, CGROUP, CGROUP_ROOT, KERNFS_NODE, STRUCTS };

static const char *const struct_names[STRUCTS] = {
	"task_struct", "pid", "mm_struct", "css_set", "cgroup", "cgroup_root", "kernfs_node",
};

#define AT(field) offsetof(struct kernel_offsets, field)
static const struct {
	size_t place;
	enum kernel_struct owner;
	const char *name, *older_name;
} fields[] = {
	{ AT(task_state), TASK, "__state", "state" },
	{ AT(task_flags), TASK, "flags" },
	{ AT(task_pid), TASK, "pid" },
	{ AT(task_tgid), TASK, "tgid" },
	{ AT(task_comm), TASK, "comm" },
	{ AT(task_wake_cpu), TASK, "wake_cpu" },
	{ AT(task_thread_pid), TASK, "thread_pid" },
	{ AT(task_group_leader), TASK, "group_leader" },
	{ AT(task_mm), TASK, "mm" },
	{ AT(task_cgroups), TASK, "cgroups" },
	{ AT(pid_level), PID, "level" },
	{ AT(pid_numbers), PID, "numbers" },
	{ AT(mm_arg_start), MM, "arg_start" },
	{ AT(mm_arg_end), MM, "arg_end" },
	{ AT(css_set_cgroup), CSS_SET, "dfl_cgrp" },
	{ AT(cgroup_node), CGROUP, "kn" },
	{ AT(cgroup_root), CGROUP, "root" },
	{ AT(root_hierarchy), CGROUP_ROOT, "hierarchy_id" },
	{ AT(node_id), KERNFS_NODE, "id" },
	{ AT(node_parent), KERNFS_NODE, "__parent", "parent" },
};

/* btf__parse_raw() and its lookups take 17 ms, which is half of all that start-up may. */
struct kernel_btf {
	const char *strings;
	size_t strings_size;
	VEC(const struct btf_type *) types; /* By id. */
	const struct btf_type *structs[STRUCTS];
};

static const char *name_at(const struct kernel_btf *btf, __u32 offset)
{
	return offset < btf->strings_size ? btf->strings + offset : "";
}

/* What follows a type's own fields, in 32-bit words: once, and for each of its items. */
static const struct {
	uint8_t once, each;
} words_after[] = {
	[BTF_KIND_INT] = { 1, 0 },
	[BTF_KIND_ARRAY] = { 3, 0 },
	[BTF_KIND_STRUCT] = { 0, 3 },
	[BTF_KIND_UNION] = { 0, 3 },
	[BTF_KIND_ENUM] = { 0, 2 },
	[BTF_KIND_FUNC_PROTO] = { 0, 2 },
	[BTF_KIND_VAR] = { 1, 0 },
	[BTF_KIND_DATASEC] = { 0, 3 },
	[LINUX_BTF_KIND_DECL_TAG] = { 1, 0 },
	[LINUX_BTF_KIND_ENUM64] = { 0, 3 },
};

static void note_struct(struct kernel_btf *btf, const struct btf_type *type)
{
	const char *name = name_at(btf, type->name_off);
	for (enum kernel_struct owner = 0; owner < STRUCTS; owner++)
		if (!btf->structs[owner] && *name == *struct_names[owner] &&
		    strcmp(name, struct_names[owner]) == 0)
			btf->structs[owner] = type;
}

/* It stops at a kind that it does not know. */
static void list_types(struct kernel_btf *btf, struct cursor in)
{
	vec_push(&btf->types, NULL);
	for (const struct btf_type *type; (type = (const void *)cursor_take(&in, sizeof(*type)));) {
		const size_t kind = LINUX_BTF_KIND(type->info);
		if (kind >= ARRAY_SIZE(words_after) ||
		    !cursor_take(&in,
				 sizeof(__u32) * (words_after[kind].once +
						  (size_t)words_after[kind].each * btf_vlen(type))))
			return;
		vec_push(&btf->types, type);
		if (kind == BTF_KIND_STRUCT)
			note_struct(btf, type);
	}
}

static bool has_members(const struct btf_type *type)
{
	const size_t kind = LINUX_BTF_KIND(type->info);
	return kind == BTF_KIND_STRUCT || kind == BTF_KIND_UNION;
}

/* Looks inside members that have no name, too. */
static bool find_member(const struct kernel_btf *btf, const struct btf_type *type, const char *name,
			__u32 *offset)
{
	for (__u32 i = 0; name && type && has_members(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = btf_members(type) + i;
		__u32 inner = 0;
		bool is_found;
		if (member->name_off)
			is_found = strcmp(name_at(btf, member->name_off), name) == 0;
		else
			is_found = member->type < btf->types.count &&
				   find_member(btf, btf->types.at[member->type], name, &inner);
		if (is_found) {
			*offset = btf_member_bit_offset(type, i) / 8 + inner;
			return true;
		}
	}
	return false;
}

static bool find_fields(const uint8_t *bytes, size_t size, struct kernel_offsets *offsets)
{
	const struct btf_header *header = (const void *)bytes;
	if (size < sizeof(*header) || header->magic != BTF_MAGIC)
		return false;
	struct cursor types = { .data = bytes, .size = size }, strings = types;
	cursor_take(&types, (uint64_t)header->hdr_len + header->type_off);
	cursor_take(&strings, (uint64_t)header->hdr_len + header->str_off);
	struct kernel_btf btf = { .strings = (const char *)cursor_take(&strings, header->str_len),
				  .strings_size = header->str_len };
	if (!btf.strings || !btf.strings_size || btf.strings[btf.strings_size - 1])
		return false;
	list_types(&btf, cursor_slice(&types, header->type_len));
	bool is_found = true;
	for (size_t i = 0; i < ARRAY_SIZE(fields) && is_found; i++) {
		const struct btf_type *type = btf.structs[fields[i].owner];
		__u32 *offset = (__u32 *)((char *)offsets + fields[i].place);
		is_found = find_member(&btf, type, fields[i].name, offset) ||
			   find_member(&btf, type, fields[i].older_name, offset);
	}
	vec_free(&btf.types);
	return is_found;
}

/* Page faults would take longer than all the rest, so @room is a number of huge pages. */
static uint8_t *read_all(int fd, size_t size, size_t room)
{
	uint8_t *bytes =
		mmap(NULL, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (bytes == MAP_FAILED)
		return bytes;
	madvise(bytes, room, MADV_HUGEPAGE);
	for (ssize_t done = 0, got; (got = read(fd, bytes + done, size - (size_t)done)) > 0;)
		done += got;
	return bytes;
}

bool kernel_offsets_find(struct kernel_offsets *offsets)
{
	const size_t huge_page = 2 << 20;
	AUTO_CLOSE int fd = open("/sys/kernel/btf/vmlinux", O_RDONLY | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return false;
	/* Linux 6.16 can map it, which saves a system call for each 4 KB. */
	const size_t size = (size_t)status.st_size;
	size_t room = size;
	uint8_t *bytes = mmap(NULL, room, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED) {
		room = roundup(size, huge_page);
		bytes = read_all(fd, size, room);
	}
	if (bytes == MAP_FAILED)
		return false;
	bool is_found = find_fields(bytes, size, offsets);
	munmap(bytes, room);
	return is_found;
}
