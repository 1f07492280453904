/* A second unit for values.c: a type that is opaque there, and a static of the same name. */
struct hidden {
	int code;
	const char *word;
};

static struct hidden kept = {7, "sesame"};
struct hidden *secret = &kept;
__attribute__((used)) static int shared_name = 2;
extern struct hidden *handle;

int other_touch(void)
{
	return handle != secret;
}
