# Interpreter threads, a fork, and an alarm that ends a loop.
use strict;
use warnings;
use threads;
use threads::shared;
use Time::HiRes qw(ualarm);

my $total : shared = 0;

sub count_words {
    my ($seed) = @_;
    my %seen;
    $seen{ $_ * $seed % 997 }++ for 1 .. 60_000;
    lock $total;
    $total += keys %seen;
}

$_->join for map { threads->create(\&count_words, $_) } 1 .. 3;

my $pid = open(my $child, '-|') // die "fork: $!";
if (!$pid) {
    print count_words(4);
    exit 7;
}
print <$child>, "\n";
close $child;
print "$total ", $? >> 8, "\n";

$SIG{ALRM} = sub { die "alarm\n" };
eval { ualarm 20_000; 1 while 1 };
print $@;
