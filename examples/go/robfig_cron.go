// Start this on any number of hosts, and each slot runs on one of them:
//
//	DATABASE_URL=postgres://... go run . '0 0 3 * * *'
package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"clockwarden"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/robfig/cron/v3"
)

// aligned stands in for robfig's @every, which counts from each process's own start.
type aligned time.Duration

func (period aligned) Next(after time.Time) time.Time {
	return clockwarden.IntervalSlot(after, time.Duration(period)).Add(time.Duration(period))
}

// addOnce stands in for AddFunc. Call it before Start.
func addOnce(c *cron.Cron, jobs *clockwarden.Jobs, job, spec string, work func(context.Context, clockwarden.Run) error) error {
	parser := cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)
	schedule, err := parser.Parse(spec)
	if err != nil {
		return err
	}
	if every, isEvery := schedule.(cron.ConstantDelaySchedule); isEvery {
		schedule = aligned(every.Delay)
	}
	var id cron.EntryID
	id = c.Schedule(schedule, cron.FuncJob(func() {
		// Prev is the instant that this firing was scheduled for, however late it comes.
		request := clockwarden.Request{Job: job, Slot: c.Entry(id).Prev, Wait: 15 * time.Minute}
		if _, err := jobs.Once(context.Background(), request, work); err != nil {
			log.Print(err)
		}
	}))
	return nil
}

func settle(_ context.Context, run clockwarden.Run) error {
	fmt.Println("settling", run.Slot.Format(time.RFC3339Nano))
	return nil
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("give one schedule, such as '0 3 * * *' or '@every 10m'")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	db, err := sql.Open("pgx", os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	jobs, err := clockwarden.NewJobs(ctx, clockwarden.PostgresStore(db), clockwarden.JobsOptions{})
	if err != nil {
		log.Fatal(err)
	}
	// Hosts in different zones would otherwise have different slots.
	c := cron.New(cron.WithLocation(time.UTC))
	if err := addOnce(c, jobs, "settle", os.Args[1], settle); err != nil {
		log.Fatal(err)
	}
	c.Start()
	log.Print("started")
	<-ctx.Done()
	// Runs that have begun may end, unless a second signal comes.
	stop()
	<-c.Stop().Done()
}
