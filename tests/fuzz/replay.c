/* Stands in for libFuzzer, so that any build can run a target over the files that it is given. */
#include "common/file.h"
#include "tests/fuzz/fuzz.h"

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		SCOPED(buffer) input = { 0 };
		OWNED(error) error = file_read(argv[i], SIZE_MAX, &input);
		if (error) {
			say("%s", error->message);
			return 1;
		}
		LLVMFuzzerTestOneInput(input.at, input.count);
	}
	return 0;
}
