/* Does nothing, so that all its time is start and finish. */
int main(void)
{
	return 0;
}
