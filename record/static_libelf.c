/*
 * The libelf.a of elfutils 0.192, which is Debian 13's, calls these and leaves them out (Sourceware
 * bug 32293). They look after a tree that only elf_getdata_rawchunk() uses. Nothing here calls
 * that, and if something did, the link would fail for want of eu_tsearch().
 */
#include "common/compiler.h"

void eu_search_tree_init(void *tree);
void eu_search_tree_fini(void *tree, void (*free_node)(void *));

__attribute__((weak)) void eu_search_tree_init(void *tree UNUSED)
{
}

__attribute__((weak)) void eu_search_tree_fini(void *tree UNUSED, void (*free_node)(void *) UNUSED)
{
}
