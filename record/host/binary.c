#include "record/host/binary.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"

enum { NOTE_TYPE_USDT = 3 };

struct binary {
	int fd;
	Elf *elf;
};

static struct error *binary_open(struct binary *binary, const char *path)
{
	elf_version(EV_CURRENT);
	binary->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (binary->fd < 0)
		return error_os("cannot open %s", path);
	binary->elf = elf_begin(binary->fd, ELF_C_READ, NULL);
	if (!binary->elf || elf_kind(binary->elf) != ELF_K_ELF)
		return error_new(ERROR_INPUT, "%s is not an ELF program or library", path);
	return NULL;
}

static void binary_clear(struct binary *binary)
{
	elf_end(binary->elf);
	close_fd(&binary->fd);
}

/* 0 if no part of the file is loaded at @address. */
static uint64_t file_offset(Elf *elf, uint64_t address)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && address >= segment.p_vaddr &&
		    address - segment.p_vaddr < segment.p_filesz)
			return address - segment.p_vaddr + segment.p_offset;
	return 0;
}

static void add_site(site_vec *sites, struct probe_site site)
{
	vec_each (known, sites)
		if (known->offset == site.offset)
			return;
	if (site.offset)
		vec_push(sites, site);
}

/* The data of the next section of @type after *section, or NULL. */
static Elf_Data *next_section(Elf *elf, uint32_t type, Elf_Scn **section, GElf_Shdr *header)
{
	Elf_Data *data;
	while ((*section = elf_nextscn(elf, *section)))
		if (gelf_getshdr(*section, header) && header->sh_type == type &&
		    (data = elf_getdata(*section, NULL)))
			return data;
	return NULL;
}

struct symbol_search {
	const char *name;
	site_vec *sites;
	string_vec others;
	bool is_indirect;
};

static void search_symbols(Elf *elf, uint32_t table, struct symbol_search *search)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Sym symbol;
	for (Elf_Data *data; (data = next_section(elf, table, &section, &header));) {
		for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
			int type = GELF_ST_TYPE(symbol.st_info);
			if (!name || symbol.st_shndx == SHN_UNDEF ||
			    (type != STT_FUNC && type != STT_GNU_IFUNC))
				continue;
			/* "name@VERSION" is the same function. */
			size_t length =
				strchr(search->name, '@') ? strlen(name) : strcspn(name, "@");
			if (length != strlen(search->name) || !text_starts_with(name, search->name))
				vec_push(&search->others, name);
			else if (type == STT_GNU_IFUNC)
				search->is_indirect = true;
			else
				add_site(search->sites,
					 (struct probe_site){
						 .offset = file_offset(elf, symbol.st_value) });
		}
	}
}

struct error *binary_find_function(const char *path, const char *name, site_vec *sites)
{
	SCOPED(binary) binary = { .fd = -1 };
	SCOPED(pool) pool = { 0 };
	struct symbol_search search = { .name = name, .sites = sites };
	TRY(binary_open(&binary, path));
	search_symbols(binary.elf, SHT_SYMTAB, &search);
	search_symbols(binary.elf, SHT_DYNSYM, &search);
	pool_keep(&pool, search.others.at);
	if (search.is_indirect)
		return error_new(
			ERROR_INPUT,
			"%s in %s only chooses an implementation at load time, so a probe on "
			"it would miss the calls; name the implementation",
			name, path);
	if (sites->count)
		return NULL;
	return error_new(
		ERROR_INPUT, "%s defines no function '%s'; %s", path, name,
		text_suggest(&pool, name, &search.others)
			?: "it may be inlined, stripped, mangled or in a library (see nm)");
}

struct note_walk {
	Elf *elf;
	Elf_Scn *section;
	Elf_Data *data;
	size_t offset;
};

/* The contents of the next note of @owner and @type, or a failed cursor. */
static struct cursor next_note(struct note_walk *walk, const char *owner, uint32_t type)
{
	GElf_Shdr header;
	GElf_Nhdr note;
	size_t name_at, body_at;
	while (walk->offset ||
	       (walk->data = next_section(walk->elf, SHT_NOTE, &walk->section, &header))) {
		walk->offset = gelf_getnote(walk->data, walk->offset, &note, &name_at, &body_at);
		const uint8_t *bytes = walk->data->d_buf;
		if (walk->offset && note.n_type == type && note.n_namesz == strlen(owner) + 1 &&
		    memcmp(bytes + name_at, owner, note.n_namesz) == 0)
			return (struct cursor){ .data = bytes + body_at, .size = note.n_descsz };
	}
	return (struct cursor){ .failed = true };
}

static const char *take_string(struct cursor *in, struct pool *pool)
{
	return cursor_left(in)
		       ? cursor_text(in,
				     strnlen((const char *)in->data + in->pos, cursor_left(in)) + 1,
				     pool)
		       : "";
}

/* Where .stapsdt.base is now. Notes say where it was, which differs in a prelinked file. */
static uint64_t usdt_base(Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t names;
	while (elf_getshdrstrndx(elf, &names) == 0 && (section = elf_nextscn(elf, section))) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;
		if (name && strcmp(name, ".stapsdt.base") == 0)
			return header.sh_addr;
	}
	return 0;
}

struct error *binary_find_usdt(const char *path, const char *provider, const char *name,
			       site_vec *sites)
{
	SCOPED(binary) binary = { .fd = -1 };
	SCOPED(pool) pool = { 0 };
	TRY(binary_open(&binary, path));
	size_t word = gelf_getclass(binary.elf) == ELFCLASS32 ? 4 : 8;
	uint64_t base = usdt_base(binary.elf);
	string_vec others = { 0 };
	bool has_lost_semaphore = false;
	struct note_walk walk = { .elf = binary.elf };
	for (struct cursor note;
	     note = next_note(&walk, "stapsdt", NOTE_TYPE_USDT), !note.failed;) {
		uint64_t address = cursor_fixed(&note, word), old_base = cursor_fixed(&note, word);
		uint64_t semaphore = cursor_fixed(&note, word), shift = base ? base - old_base : 0;
		const char *own_provider = take_string(&note, &pool),
			   *own_name = take_string(&note, &pool);
		vec_push(&others, pool_printf(&pool, "%s:%s", own_provider, own_name));
		if (note.failed || strcmp(own_provider, provider) != 0 ||
		    strcmp(own_name, name) != 0)
			continue;
		struct probe_site site = { file_offset(binary.elf, address + shift),
					   semaphore ? file_offset(binary.elf, semaphore + shift)
						     : 0 };
		has_lost_semaphore |= semaphore && !site.semaphore;
		add_site(sites, site);
	}
	pool_keep(&pool, others.at);
	if (has_lost_semaphore)
		return error_new(
			ERROR_INPUT,
			"the semaphore of %s:%s is not stored in %s, so the kernel cannot switch "
			"the probe on; define it with __attribute__((section(\".probes\")))",
			provider, name, path);
	if (sites->count)
		return NULL;
	return error_new(ERROR_INPUT, "%s has no USDT probe %s:%s; %s", path, provider, name,
			 text_suggest(&pool, pool_printf(&pool, "%s:%s", provider, name), &others)
				 ?: "readelf -n lists its probes");
}

const char *binary_build_id(struct pool *pool, const char *path)
{
	SCOPED(binary) binary = { .fd = -1 };
	OWNED(error) error = binary_open(&binary, path);
	if (error)
		return "";
	struct cursor id =
		next_note(&(struct note_walk){ .elf = binary.elf }, "GNU", NT_GNU_BUILD_ID);
	struct buffer hex = { 0 };
	while (cursor_left(&id))
		buffer_printf(&hex, "%02x", (unsigned)cursor_fixed(&id, 1));
	return pool_keep(pool, buffer_take_string(&hex));
}

static bool is_runnable(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return false;
	errno = S_ISDIR(status.st_mode) ? EISDIR : 0;
	return !errno && access(path, X_OK) == 0;
}

const char *binary_find_program(struct pool *pool, const char *name)
{
	if (strchr(name, '/'))
		return is_runnable(name) ? name : NULL;
	int reason = ENOENT;
	for (char *rest = pool_strdup(pool, getenv("PATH") ?: "/bin:/usr/bin"); rest && *name;) {
		const char *folder = strsep(&rest, ":");
		const char *path = pool_printf(pool, "%s/%s", *folder ? folder : ".", name);
		if (is_runnable(path))
			return path;
		reason = errno == EACCES && access(path, F_OK) == 0 ? EACCES : reason;
	}
	errno = reason;
	return NULL;
}

const char *binary_locate(struct pool *pool, const char *name)
{
	if (access(name, F_OK) == 0)
		return name;
	return binary_find_program(pool, name) ?: name;
}

/* These are the rules of bprm_fill_uid(), would_dump() and commit_creds() (Linux 6.12). */
bool binary_drops_counters(const char *name)
{
	SCOPED(pool) pool = { 0 };
	const char *path = binary_find_program(&pool, name);
	struct stat file;
	struct statvfs mount;
	if (!path || stat(path, &file) != 0)
		return false;
	bool gains = ((file.st_mode & S_ISUID) && file.st_uid != geteuid()) ||
		     ((file.st_mode & S_ISGID) && (file.st_mode & S_IXGRP) &&
		      file.st_gid != getegid()) ||
		     (geteuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
	if (gains && (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ||
		      (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID))))
		gains = false;
	return (gains || access(path, R_OK) != 0) &&
	       file_number(0, "/proc/sys/fs/suid_dumpable") != 1;
}
