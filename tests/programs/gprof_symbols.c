/* Gives gprof the symbols that a generated profile names. Build it without optimization. */
static void setup(void)
{
}

static void rebuild(void)
{
}

static void compute(void)
{
}

static void work(void)
{
	rebuild();
	compute();
}

int main(void)
{
	setup();
	work();
	return 0;
}
