/* A library for run_process.c to load. */
int plugged_in(int n)
{
	return n + 100;
}
