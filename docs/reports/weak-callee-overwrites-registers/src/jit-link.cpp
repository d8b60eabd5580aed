// Takes OUTPUT OPTION... INPUT..., and links the inputs into a cubin with nvJitLink.
#include <nvJitLink.h>
#include <linkpit.h>

static nvJitLinkHandle linker;

static nvJitLinkResult logged(nvJitLinkResult result) {
  size_t size = 0;
  if (result != NVJITLINK_SUCCESS && !nvJitLinkGetErrorLogSize(linker, &size) && size) {
    char *log = (char *)calloc(size + 1, 1);
    nvJitLinkGetErrorLog(linker, log);
    fprintf(stderr, "%s\n", log);
  }
  return result;
}

int main(int argc, char **argv) {
  int input = 2;
  while (input < argc && argv[input][0] == '-') input++;
  LP_CHECK(nvJitLinkCreate(&linker, input - 2, (const char **)argv + 2));
  for (; input < argc; input++) {
    auto type = strstr(argv[input], ".ptx") ? NVJITLINK_INPUT_PTX : NVJITLINK_INPUT_FATBIN;
    LP_CHECK(logged(nvJitLinkAddFile(linker, type, argv[input])));
  }
  size_t size;
  LP_CHECK(logged(nvJitLinkComplete(linker)));
  LP_CHECK(nvJitLinkGetLinkedCubinSize(linker, &size));
  void *cubin = malloc(size);
  LP_CHECK(nvJitLinkGetLinkedCubin(linker, cubin));
  FILE *output = fopen(argv[1], "wb");
  return !output || fwrite(cubin, 1, size, output) != size || fclose(output);
}
