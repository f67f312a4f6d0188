/* Part of MPI, as in the stand-ins that solvers ship; with CALLER, a library that needs it. */
int MPI_Barrier(void);

#ifdef CALLER
long plugin_run(void)
{
	return MPI_Barrier() + 1;
}
#else
int MPI_Barrier(void)
{
	return 7;
}
#endif
