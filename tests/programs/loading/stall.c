/* A library whose loading does not end until the program lets it. */
void stay_in_loader(void);

static __attribute__((constructor)) void stall(void)
{
	stay_in_loader();
}
